"""Frees what old runs left behind."""

from pathlib import Path

from ...serving.store import KINDS, Store
from .history import History, Run
from .layout import Workspace

EARLIER_VERSIONS = 3
GRACE_SECONDS = 3600


def clean(workspace: Workspace, keep: int) -> int:
    """Delete what only runs before the last `keep` finished ones of each verb need. Returns the bytes freed.

    The caller holds the workspace's lock. ML Metadata keeps its record of every run.
    """
    runs = History(workspace).runs()
    kept = _latest(runs, "train", keep) + _latest(runs, "embed", keep)
    dropped_ids = {run.id for run in runs} - {run.id for run in kept}
    old_logs = [log for log in workspace.logs.glob("*") if log.stem in dropped_ids]
    unneeded = [*_unused_outputs(workspace, kept), *_old_inputs_and_checkpoints(workspace, kept), *old_logs]
    freed = sum(map(_size, unneeded))
    for path in unneeded:
        workspace.discard(path)
    return freed + _remove_old_versions(workspace, max(keep, EARLIER_VERSIONS))


def _latest(runs: list[Run], verb: str, count: int) -> list[Run]:
    """The last `count` finished runs of a verb, with the unfinished ones among and after them."""
    of_verb = [run for run in runs if run.verb == verb]
    finished = [place for place, run in enumerate(of_verb) if run.outcome != "unfinished"]
    return of_verb[finished[-count] :] if len(finished) >= count else of_verb


def _unused_outputs(workspace: Workspace, kept: list[Run]) -> list[Path]:
    """The artifacts and TensorBoard curves of steps that no kept run made or reused."""
    artifacts = [artifact for run in kept for step in run.steps.values() for artifact in step.outputs.values()]
    used = {Path(artifact.uri) for artifact in artifacts}
    execution_ids = {path.name for path in used}
    curves = [path for path in workspace.tensorboard.glob("*/*") if path.name.isdecimal()]
    return [
        *(path for path in workspace.step_outputs() if path not in used),
        *(path for path in curves if path.name not in execution_ids),
    ]


def _old_inputs_and_checkpoints(workspace: Workspace, kept: list[Run]) -> list[Path]:
    """No artifact lists these, so they go by age. A data frame is stored shortly before its run starts."""
    cutoff = min((run.started.timestamp() for run in kept), default=0) - GRACE_SECONDS
    paths = [*workspace.checkpoints.glob("*"), *workspace.inputs.glob("*")]
    return [path for path in paths if path.stat().st_mtime < cutoff]


def _remove_old_versions(workspace: Workspace, earlier: int) -> int:
    """Leave the served version of each model and so many `earlier` ones. Returns the bytes freed."""
    freed = 0
    for kind in KINDS:
        store = Store(workspace.root, kind)
        for version in store.versions()[: -(earlier + 1)]:
            freed += _size(version.path)
            store.remove(version)
    return freed


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
