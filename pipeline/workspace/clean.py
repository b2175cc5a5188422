"""Frees what old runs left behind."""

import shutil
from pathlib import Path

from ...serving.store import KINDS, Store
from .history import History
from .layout import Workspace

EARLIER_VERSIONS = 3


def clean(workspace: Workspace, keep: int) -> int:
    """Keep the last `keep` finished runs of each verb and any after them. Returns the bytes freed.

    The caller holds the workspace's lock. ML Metadata keeps its record of every run.
    """
    runs, kept = History(workspace).runs(), []
    for verb in ("train", "embed"):
        own = [run for run in runs if run.verb == verb]
        finished = [place for place, run in enumerate(own) if run.outcome != "unfinished"]
        kept += own[finished[-keep] if len(finished) >= keep else 0 :]
    # Compared by their last three parts, so that a workspace that has moved keeps its own copies.
    used = {Path(a.uri).parts[-3:] for run in kept for step in run.steps.values() for a in step.outputs.values()}
    oldest = min((run.started.timestamp() for run in kept), default=0)

    outputs = workspace.artifacts.glob("*/*/*")
    ours = (workspace.checkpoints, workspace.inputs)
    doomed = [p for p in outputs if p.parents[1] not in ours and p.parts[-3:] not in used]
    doomed += [p for folder in ours for p in folder.glob("*") if p.stat().st_mtime < oldest - 3600]
    dropped = {run.id for run in runs} - {run.id for run in kept}
    doomed += [log for log in workspace.logs.glob("*") if log.stem in dropped]
    trained = {parts[-1] for parts in used}
    doomed += [p for p in workspace.tensorboard.glob("*/*") if p.name.isdecimal() and p.name not in trained]

    trash = workspace.artifacts / ".trash"
    freed = sum(map(_size, doomed))
    for path in dict.fromkeys(doomed):
        shutil.rmtree(trash, ignore_errors=True)
        if path.is_dir():
            path.rename(trash)  # TFX would take a half-deleted artifact for a cached one
        else:
            path.unlink(missing_ok=True)
    shutil.rmtree(trash, ignore_errors=True)
    for store in (Store(workspace.root, kind) for kind in KINDS):
        for version in store.versions()[: -1 - max(keep, EARLIER_VERSIONS)]:
            freed += _size(version.path)
            store.remove(version)
    return freed


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
