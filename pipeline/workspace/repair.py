"""Brings a workspace in line with its folder, after it was moved or copied or has lost its database."""

from pathlib import Path

from ml_metadata.metadata_store.metadata_store import ListOptions, MetadataStore, OrderByField

from ...serving.store import write_server_configs
from .database import DamagedDatabaseError, connect
from .layout import Workspace


def repair(workspace: Workspace) -> Path | None:
    """Set a damaged database aside, and settle the workspace. Returns where such a database now is."""
    set_aside = None
    try:
        connect(workspace)
    except DamagedDatabaseError:
        for journal in workspace.root.glob(f"{workspace.metadata.name}-*"):
            journal.unlink()
        set_aside = workspace.metadata.replace(workspace.metadata.with_suffix(".sqlite.damaged"))
    settle(workspace, connect(workspace))
    return set_aside


def settle(workspace: Workspace, database: MetadataStore) -> None:
    """Make every stored path lead into this folder, and delete the outputs that the database does not know.

    Every command that runs steps does this first. In a workspace that is in order it changes nothing.
    """
    _discard_unknown_outputs(workspace, database)
    artifacts = database.get_artifacts()
    moved = [artifact for artifact in artifacts if workspace.artifact_uri(artifact.uri) != artifact.uri]
    if moved:
        _discard(workspace, _scoring_caches(workspace))
        for artifact in moved:
            artifact.uri = workspace.artifact_uri(artifact.uri)
        database.put_artifacts(moved)
    write_server_configs(workspace.root)


def _discard_unknown_outputs(workspace: Workspace, database: MetadataStore) -> None:
    """A new or restored database gives out execution ids again, and new steps would write into the old folders."""
    numbered = [
        path for path in (*workspace.tensorboard.glob("*/*"), *workspace.step_outputs()) if path.name.isdecimal()
    ]
    newest = database.get_executions(ListOptions(limit=1, order_by=OrderByField.ID, is_asc=False))
    last_id = newest[0].id if newest else 0
    if unknown := [path for path in numbered if int(path.name) > last_id]:
        # What is named after those ids goes first, so that a killed command leaves the rest to be found again.
        caches_and_scratch = [path for path in workspace.step_outputs() if not path.name.isdecimal()]
        _discard(workspace, [*caches_and_scratch, *workspace.checkpoints.glob("*"), *unknown])


def _scoring_caches(workspace: Workspace) -> list[Path]:
    """The answers that the Evaluator keeps between runs, under the paths of the rows that it scored."""
    return list(workspace.artifacts.glob("evaluator/answers/*"))


def _discard(workspace: Workspace, paths: list[Path]) -> None:
    for path in paths:
        workspace.discard(path)
