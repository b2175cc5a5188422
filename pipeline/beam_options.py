"""The options of every Beam step."""

from pathlib import Path

from tfx.dsl.placeholder import placeholder

from ..components.io.worker_store import WorkerStore
from ..config.secrets import VARIABLE
from ..formats.storage import is_remote
from .workspace.layout import Workspace

OWN_WORKER_CODE = ("--sdk_container_image", "--setup_file", "--requirements_file", "--extra_package")


def beam_options(given: list[str]) -> list[str]:
    options = list(given)
    if not names_runner(given):
        options.append("--runner=FnApiRunner")  # the DirectRunner's own engine; by default it downloads another
    if not any(option.startswith(OWN_WORKER_CODE) for option in given):
        options.append("--sdk_container_image=unused")  # else TFX builds a package of itself for each step
    return options


def names_runner(given: list[str]) -> bool:
    return any(option.startswith("--runner") for option in given)


def exchange_options(workspace: Workspace, artifact_root: str | None) -> list[str]:
    if not artifact_root:
        return []
    store = f"{seen_from_anywhere(artifact_root).rstrip('/')}/{workspace.identity}"
    return WorkerStore(str(workspace.root), store).beam_args()


def seen_from_anywhere(source: str) -> str:
    """A worker has a working folder of its own."""
    return source if is_remote(source) or source.startswith("tfds:") else str(Path(source).expanduser().absolute())


def with_variables(option: str) -> str | placeholder.Placeholder:
    """TFX fills in `${NAME}` as a step starts, so its value enters neither the pipeline's text nor a cache key."""
    pieces = VARIABLE.split(option)
    if len(pieces) == 1:
        return option
    filled = [placeholder.environment_variable(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)]
    return placeholder.join([piece for piece, text in zip(filled, pieces, strict=True) if text])
