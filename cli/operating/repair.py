"""`textmill repair`: put a workspace in order after a move, or after damage to its database."""

from ...pipeline.workspace.layout import Workspace
from .. import options
from ..output import print_json, quiet_frameworks, say


def repair(folder: options.WorkspaceDir, as_json: options.Json = False, verbose: options.Verbose = False) -> None:
    """Replace a damaged database, and point a moved workspace's models.config at its new place."""
    workspace = Workspace.open(folder)
    with workspace.lock(), quiet_frameworks(verbose):
        from ...pipeline.workspace import repair as repairing

        set_aside = repairing.repair(workspace)
    if as_json:
        print_json({"damaged_database": str(set_aside) if set_aside else None})
    elif set_aside:
        say(f"Moved the damaged database to {set_aside}. Every published version stays; the next run redoes its steps.")
    else:
        say(f"The database is sound, and the workspace's paths lead into {workspace.root}.")
