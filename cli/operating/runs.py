"""`textmill runs`: the history of a workspace."""

from typing import TYPE_CHECKING, Any

from ...pipeline.workspace.layout import Workspace
from ...serving.store import KINDS, Store, server_config_is_stale
from .. import options
from ..output import command, describe_metrics, print_json, print_table, quiet_frameworks, say

if TYPE_CHECKING:
    from ...pipeline.workspace.history import Run

REQUEST_FIELDS = (
    "data",
    "test",
    "validation",
    "vectors",
    "corpus",
    "unlabelled",
    "start_from",
    "force",
    "push",
    "textmill_version",
)
EXPLAINED_RUNS = 5
SHOWN_SCORES = 2


def runs(folder: options.WorkspaceDir, as_json: options.Json = False, verbose: options.Verbose = False) -> None:
    """List each run with its scores, its verdict and the command that repeats it, and say what is served."""
    workspace = Workspace.open(folder)
    with quiet_frameworks(verbose):
        from ...pipeline.workspace.history import History

        summaries = [_summary(run, workspace) for run in History(workspace).runs()]
    served = _served(workspace)
    if as_json:
        print_json({"runs": summaries, "served": served})
        return
    _print_runs(summaries)
    if any(run["report"] for run in summaries):
        say(f"Each run's report is {folder / workspace.logs.name}/RUN.html.")
    for kind, state in served.items():
        restored = f", restored from version {state['restored_from']}" if state["restored_from"] else ""
        held = ", held by a rollback" if state["held"] else ""
        say(f"Serving {kind} version {state['version']}{restored}{held}.")
    if server_config_is_stale(workspace.root):
        say(f"serving/models.config is not for this folder. To rewrite it: {command('repair', folder)}")


def _summary(run: "Run", workspace: Workspace) -> dict[str, Any]:
    """A run as `--json` gives it."""
    verdict, request, report = run.verdict, run.request, workspace.report_of(run.id)
    return {
        "run_id": run.id,
        "started": run.started.isoformat(timespec="seconds"),
        "verb": run.verb,
        **{name: getattr(request, name) if request else None for name in REQUEST_FIELDS},
        "data_digest": run.data_digest,
        "settings": request.settings if request else {},
        "command": request.command(workspace.root) if request else None,
        "metrics": verdict.metrics if verdict else {},
        "validation": verdict.validation if verdict else {},
        "blessed": not verdict.reasons if verdict else None,
        "reasons": run.reasons,
        "outcome": run.outcome,
        "version": run.version,
        "report": str(report) if report.exists() else None,
    }


def _served(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """The served version of each kind of model that has one."""
    served: dict[str, dict[str, Any]] = {}
    for kind in KINDS:
        store = Store(workspace.root, kind)
        if version := store.served():
            served[kind] = {
                "version": version.number,
                "restored_from": version.record.restored_from,
                "held": store.held,
            }
    return served


def _print_runs(summaries: list[dict[str, Any]]) -> None:
    """Commands are numbered and stand below the table, where no column folds them and nightly ones appear once."""
    commands = dict.fromkeys(run["command"] for run in summaries if run["command"])
    marks = {text: f"[{number}]" for number, text in enumerate(commands, 1)}
    rows = []
    for run in summaries:
        scores = describe_metrics(dict(list(run["metrics"].items())[:SHOWN_SCORES]))
        validation = describe_metrics(run["validation"])
        what_ran = [run["run_id"], run["verb"], marks.get(run["command"], "-"), run["data_digest"][:10]]
        rows.append([*what_ran, run["outcome"], run["version"] or "-", validation or "-", scores])
    print_table(["run", "verb", "command", "data", "verdict", "served", "validation", "test"], rows)
    say()
    for text, mark in marks.items():
        say(f"{mark} {text}")
    for run in summaries[-EXPLAINED_RUNS:]:
        for reason in run["reasons"]:
            say(f"{run['run_id']}: {reason}", "dim")
