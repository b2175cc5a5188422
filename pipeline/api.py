"""`train` and `embed` for Python programs. They make the same job as the commands do, and run it the same way."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ..config.errors import InputError
from ..config.job import Job
from ..config.settings import Settings
from ..formats import durable
from ..formats.in_memory import as_frame
from .result import Result
from .runner.local import Listener, run_job
from .settings import read_settings
from .workspace import privacy
from .workspace.layout import Workspace

if TYPE_CHECKING:
    import pandas
    from tfx.orchestration.pipeline import Pipeline

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "PathLike | pandas.DataFrame | Iterable[Any]"
SettingsLike: TypeAlias = Settings | Mapping[str, Any] | PathLike | None
"""A Settings object, a YAML file, or a dict such as {"classifier": {"epochs": 5}} or {"classifier.epochs": 5}."""


def train(
    data: Source,
    out: PathLike,
    *,
    test: "Source | None" = None,
    validation: "Source | None" = None,
    model: str | None = None,
    encoder: PathLike | None = None,
    vectors: PathLike | None = None,
    corpus: "Source | None" = None,
    unlabelled: "Source | None" = None,
    search: str | float | None = None,
    max_size: str | int | None = None,
    settings: SettingsLike = None,
    force: bool = False,
    push: bool = True,
    listener: Listener | None = None,
) -> Result:
    """Train a classifier and publish it if the gate agrees. A refusal is a result; bad input raises InputError."""
    given: dict[str, Any] = {"data": data, "test": test, "validation": validation, "unlabelled": unlabelled}
    given |= {"model": model, "encoder": encoder, "vectors": vectors, "corpus": corpus}
    job = make_job("train", out, settings, force=force, push=push, search=search, max_size=max_size, **given)
    return run_job(job, listener)


def embed(
    corpus: Source,
    out: PathLike,
    *,
    start_from: PathLike | None = None,
    settings: SettingsLike = None,
    force: bool = False,
    push: bool = True,
    listener: Listener | None = None,
) -> Result:
    """Train word vectors and publish them if the gate agrees. `start_from` is a workspace or a version to continue."""
    job = make_job("embed", out, settings, force=force, push=push, data=corpus, start_from=start_from)
    return run_job(job, listener)


def make_job(
    verb: Literal["train", "embed"],
    out: PathLike,
    settings: SettingsLike = None,
    *,
    model: str | None = None,
    encoder: PathLike | None = None,
    search: str | float | None = None,
    max_size: str | int | None = None,
    force: bool = False,
    push: bool = True,
    **sources: "Source | None",
) -> Job:
    """Check the settings and describe a run, without starting it.

    `sources` are `data`; for `train`, any of `test`, `validation`, `vectors`, `corpus` and `unlabelled`;
    and for `embed`, `start_from`.
    """
    if isinstance(settings, Settings):
        settings = settings.model_dump()
    base = Path(settings) if isinstance(settings, str | os.PathLike) else settings
    named = {
        "classifier.model": model or None,
        "encoder.name": os.fspath(encoder) if encoder else None,
        "search.time": search,
        "export.max_size": max_size,
    }
    checked = read_settings(base, {key: value for key, value in named.items() if value is not None})
    paths = {name: _as_path(source, Path(out)) for name, source in sources.items() if source is not None}
    return Job(verb=verb, out=Path(out), settings=checked, force=force, push=push, **paths)


def tfx_pipeline(job: Job, run_id: str) -> "Pipeline":
    """The job's TFX pipeline, for a runner of your choice. Build it anew for each run, with a new `run_id`."""
    from . import preflight
    from .graph import build_pipeline
    from .runner.prepare import prepare_for_any_runner

    preflight.check(job)
    Workspace.create(job.out)
    pipeline = build_pipeline(job, run_id)
    prepare_for_any_runner(job, pipeline)
    return pipeline


def _as_path(source: Source, out: Path) -> str:
    """The path of a source. A data frame is stored in the workspace, named by its content so that a rerun is cached."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    try:
        content = as_frame(source).rename(columns=str).to_parquet(index=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The data frame cannot be stored: {error}. Give each column one type, as with astype(str)."
        ) from None
    workspace = Workspace.create(out)
    privacy.restrict_workspace(workspace, privacy.presumed_readers([workspace.root]))
    path = workspace.inputs / f"{hashlib.sha256(content).hexdigest()[:16]}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    durable.write_bytes(path, content)
    return str(path)
