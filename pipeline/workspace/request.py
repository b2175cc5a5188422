"""What a run was asked to do, as the workspace remembers it."""

import contextlib
import math
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel

from ... import __version__
from ...config.errors import InputError
from ...config.job import WORD2VEC, Job
from ...config.secrets import without_credentials
from ...formats.sources import is_catalogue
from ...formats.storage import is_remote
from ...serving.store import find_export
from ..code_digest import import_folder


def is_local(source: str) -> bool:
    """Whether a source is a path, rather than an address or a TFDS name."""
    return not is_remote(source) and not is_catalogue(source)


class RunRequest(BaseModel):
    """All that it takes to repeat a run, without credentials. Sources are spelt as the user gave them."""

    verb: Literal["train", "embed"]
    data: str
    test: str | None = None
    validation: str | None = None
    vectors: str | None = None
    corpus: str | None = None
    unlabelled: str | None = None
    start_from: str | None = None
    force: bool = False
    push: bool = True
    settings: dict[str, dict[str, Any]] = {}
    """Those that differ from the defaults, by section."""
    vectors_version: str | None = None
    """The folder of the version that was served, if `vectors` names a workspace."""
    start_version: str | None = None
    """The folder of the version that `start_from` led to. History adds it, from the step that read the version."""
    python_path: str | None = None
    """The folder from which the user's own model was imported."""
    working_folder: str | None = None
    """Where relative paths start."""
    workspace: str | None = None
    """Where the workspace was at the time."""
    textmill_version: str | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        settings = job.settings.changed()
        if beam_args := job.settings.runtime.beam_args:
            settings.setdefault("runtime", {})["beam_args"] = without_credentials(beam_args)
        vectors_version = None
        if "vectors" in job.sources and Path(job.sources["vectors"]).is_dir():
            with contextlib.suppress(InputError):  # the step that reads the vectors reports it
                vectors_version = str(find_export(Path(job.sources["vectors"]), "embeddings"))
        return cls(
            **job.model_dump(exclude={"out", "settings"}),
            settings=settings,
            vectors_version=vectors_version,
            python_path=import_folder(job.own_module) if job.own_module else None,
            working_folder=str(Path.cwd()),
            workspace=str(job.out.resolve()),
            textmill_version=__version__,
        )

    def locate(self, source: str, workspace: Path) -> str:
        """Where a source of this run is today. One inside the workspace has moved with it to `workspace`."""
        if not is_local(source) or not self.working_folder:
            return source
        path = Path(self.working_folder, Path(source).expanduser())
        path = path.parent.resolve() / path.name  # the name stays, as a link such as latest.csv may be repointed
        if self.workspace and path.is_relative_to(self.workspace):
            path = workspace / path.relative_to(self.workspace)
        return os.path.normpath(path)

    def command(self, workspace: Path) -> str:
        """The shell command that repeats the run in `workspace`, from the current folder."""
        words = ["textmill", self.verb, self._shown(self.data, workspace), "--out", _short(str(workspace))]
        vectors = self.vectors_version or self.vectors
        sources = {"--test": self.test, "--validation": self.validation, "--vectors": vectors, "--corpus": self.corpus}
        sources |= {"--unlabelled": self.unlabelled, "--from": self.start_version or self.start_from}
        for flag, source in sources.items():
            if source:
                words += [flag, source if (flag, source) == ("--vectors", WORD2VEC) else self._shown(source, workspace)]
        for assignment in _assignments(self.settings):
            words += ["--set", assignment]
        words += ["--force"] if self.force else []
        words += [] if self.push else ["--no-push"]
        variables = f"PYTHONPATH={shlex.quote(self._shown(self.python_path, workspace))} " if self.python_path else ""
        return variables + shlex.join(words)

    def _shown(self, source: str, workspace: Path) -> str:
        return _short(self.locate(source, workspace))


def _short(path: str) -> str:
    """A path below the current folder as a relative one, unless that could be taken for a flag or the like."""
    if not Path(path).is_relative_to(Path.cwd()):
        return path
    relative = str(Path(path).relative_to(Path.cwd()))
    return path if relative.startswith(("-", "~")) or relative == WORD2VEC or not is_local(relative) else relative


def _assignments(settings: dict[str, dict[str, Any]]) -> Iterator[str]:
    """The values of the `--set` options that give these settings."""
    for section, values in settings.items():
        if any(isinstance(value, str) and _reads_as_yaml(value) for value in values.values()):
            yield f"{section}={_yaml(values)}"  # only inside YAML can such a text be quoted
        else:
            for key, value in values.items():
                yield f"{section}.{key}={value if isinstance(value, str) else _yaml(value)}"


def _reads_as_yaml(text: str) -> bool:
    return text.startswith(("[", "{")) or text == "null"


def _yaml(value: Any) -> str:
    """A value as YAML on one line. It is written inside a list, as a lone scalar would get an end marker."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=math.inf).strip()[1:-1]
