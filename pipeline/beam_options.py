"""The options of every Beam step."""

from pathlib import Path

from tfx.dsl.placeholder import placeholder

from ..components.io.worker_store import WorkerStore
from ..config.secrets import VARIABLE
from ..formats.storage import is_remote
from .workspace.layout import Workspace
from .workspace.request import is_local

OWN_WORKER_CODE = ("--sdk_container_image", "--setup_file", "--requirements_file", "--extra_package")


def beam_options(given: list[str]) -> list[str]:
    """The user's `runtime.beam_args`, with our defaults for what they leave out."""
    options = list(given)
    if not names_runner(given):
        options.append("--runner=FnApiRunner")  # the DirectRunner's own engine; by default it downloads another
    if not any(option.startswith(OWN_WORKER_CODE) for option in given):
        options.append("--sdk_container_image=unused")  # else TFX builds a package of itself for each step
    return options


def names_runner(given: list[str]) -> bool:
    return any(option.startswith("--runner") for option in given)


def worker_store_options(workspace: Workspace, artifact_root: str | None) -> list[str]:
    """The options that tell each step of the workspace's own folder under `runtime.artifact_root`."""
    if not artifact_root:
        return []
    return WorkerStore(str(workspace.root), _store_address(workspace, artifact_root)).beam_args()


def shared_folder(workspace: Workspace, artifact_root: str | None) -> Path | None:
    """The workspace's own folder under `runtime.artifact_root`, if that is a local one."""
    return Path(_store_address(workspace, artifact_root)) if artifact_root and not is_remote(artifact_root) else None


def _store_address(workspace: Workspace, artifact_root: str) -> str:
    return f"{seen_from_anywhere(artifact_root).rstrip('/')}/{workspace.identity}"


def seen_from_anywhere(source: str) -> str:
    """Make a local path absolute, for a reader with another working folder. An address stays as it is."""
    return str(Path(source).expanduser().absolute()) if is_local(source) else source


def with_variables(option: str) -> str | placeholder.Placeholder:
    """Leave each `${NAME}` for TFX to fill in as a step starts, so that its value is never stored."""
    pieces = VARIABLE.split(option)  # literal text and variables' names, in turn
    if len(pieces) == 1:
        return option
    return placeholder.join(
        [placeholder.environment_variable(piece) if place % 2 else piece for place, piece in enumerate(pieces) if piece]
    )
