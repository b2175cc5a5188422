"""`textmill clean`: free the disk space of old runs."""

from typing import Annotated

from typer import Option

from ...pipeline.workspace.layout import Workspace
from ...serving.store import write_server_configs
from .. import options
from ..output import print_json, quiet_frameworks, say


def clean(
    folder: options.WorkspaceDir,
    keep: Annotated[int, Option(min=1, help="How many of the latest runs stay reusable.")] = 1,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Free old runs' files. The served version and the three before it always stay."""
    workspace = Workspace.open(folder)
    with workspace.lock(), quiet_frameworks(verbose):
        from ...pipeline.workspace import clean as cleaning

        freed = cleaning.clean(workspace, keep)
        write_server_configs(workspace.root)
    if as_json:
        print_json({"freed_bytes": freed})
    else:
        say(f"Freed {freed / 1e6:,.1f} MB.")
