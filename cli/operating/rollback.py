"""`textmill rollback`: serve an earlier version again."""

from typing import Annotated

from typer import Argument, Option

from ...config.errors import InputError
from ...formats.records.manifest import Kind
from ...pipeline.workspace.layout import Workspace
from ...serving.store import KINDS, Store, write_server_configs
from .. import options
from ..output import command, print_json, say


def rollback(
    folder: options.WorkspaceDir,
    version: Annotated[int | None, Argument(help="The version to restore.", show_default="the one before")] = None,
    model: options.WhichModel = None,
    release: Annotated[bool, Option("--release", help="End the hold, so that runs publish again.")] = False,
    as_json: options.Json = False,
) -> None:
    """Serve an earlier version again, and hold it until you release it."""
    if release and version is not None:
        raise InputError("Give either a version to restore or --release.")
    workspace = Workspace.open(folder)
    with workspace.lock():
        store = _choose_store(workspace, model, release)
        was_held = store.held
        if release:
            store.release()
        else:
            store.rollback(version)
        write_server_configs(workspace.root)
    served = store.served()
    if as_json:
        state: dict[str, object] = {"model": store.kind, "held": store.held}
        if served:
            state.update(version=served.number, model_dir=str(served.path), restored_from=served.record.restored_from)
        print_json(state)
    elif release:
        say(f"Released the {store.kind}: the next run may publish." if was_held else "No rollback was being held.")
    elif served:
        copy = f", as version {served.number}" if served.origin != served.number else ""
        say(f"Serving {store.kind} version {served.origin} again{copy}. Runs will judge but not publish until:")
        say(f"  {command('rollback', folder, '--release', '--model', store.kind)}")


def _choose_store(workspace: Workspace, model: Kind | None, release: bool) -> Store:
    """The store of the model that was named, or else the first that has something to release or to roll back."""
    stores = [Store(workspace.root, kind) for kind in ([model] if model else KINDS)]
    candidates = [store for store in stores if (store.held if release else store.served())]
    return (candidates or stores)[0]
