"""Whether an export of either kind can be loaded, and what the gate says when the served one cannot."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...config.causes import causes
from ...config.errors import StorageError
from ...formats.records.digests import GRAPH, file_digest, model_digest
from ...serving import probe
from ...serving.store import Version

START_AFRESH = "To start afresh, run once with --force or use a new --out folder."


class CannotCompare(Exception):
    """The served version is damaged or foreign. The message is the reason to refuse, which --force overrides."""

    def __init__(self, served: Version, problem: str) -> None:
        first_sentence = re.split(r"\n|\. ", problem.strip())[0][:300].rstrip(".")  # without the error's own advice
        name = f"The served version {served.number} ({served.path})"
        super().__init__(f"{name} cannot be compared with: {first_sentence}. {START_AFRESH}")


@contextmanager
def reading(served: Version) -> Iterator[None]:
    """For a block that reads or runs the served version, whose files may hold anything at all."""
    try:
        yield
    except Exception as error:
        if any(isinstance(cause, StorageError) for cause in causes(error)):  # it says nothing about the version
            raise
        raise CannotCompare(served, probe.failure(served.path) or f"{type(error).__name__}: {error}") from error


def check_loads(served: Version) -> None:
    """Try a version in a fresh process, unless its graph is the one that passed that test when it was published."""
    if not _has_its_graph(served) and (problem := probe.failure(served.path)):
        raise CannotCompare(served, problem)


def is_already_served(export: Path, served: Version | None) -> bool:
    """Whether the served version is this same model, undamaged."""
    return served is not None and _has_its_graph(served) and model_digest(served.path) == model_digest(export)


def candidate_failure(export: Path, served: Version | None) -> str | None:
    """Why a candidate would not load in TF Serving, or None. A copy of the served version needs no second test."""
    is_a_copy = served and file_digest(export / GRAPH) == file_digest(served.path / GRAPH)
    return None if is_a_copy and is_already_served(export, served) else probe.failure(export)


def _has_its_graph(served: Version) -> bool:
    recorded = served.record.graph_digest
    return bool(recorded) and recorded == file_digest(served.path / GRAPH)
