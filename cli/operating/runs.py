"""`textmill runs`: the history of a workspace."""

from typing import TYPE_CHECKING, Any

from ...pipeline.workspace.layout import Workspace
from ...serving.store import KINDS, Store
from .. import options
from ..output import describe_metrics, print_json, print_table, quiet_frameworks, say

if TYPE_CHECKING:
    from ...pipeline.workspace.history import Run


def runs(folder: options.WorkspaceDir, as_json: options.Json = False, verbose: options.Verbose = False) -> None:
    """List each run with its data, settings, scores and verdict, and say what is served."""
    workspace = Workspace.open(folder)
    with quiet_frameworks(verbose):
        from ...pipeline.workspace.history import History

        listed = [_summary(run) for run in History(workspace).runs()]
    stores = [Store(workspace.root, kind) for kind in KINDS]
    served = {
        store.kind: {"version": version.number, "restored_from": version.record.restored_from, "held": store.held}
        for store in stores
        if (version := store.served())
    }
    if as_json:
        print_json({"runs": listed, "served": served})
        return
    print_table(["run", "verb", "data", "verdict", "served", "scores", "settings"], map(_cells, listed))
    for run in listed[-5:]:
        for reason in run["reasons"]:
            say(f"{run['run_id']}: {reason}", "dim")
    for kind, state in served.items():
        restored = f", restored from version {state['restored_from']}" if state["restored_from"] else ""
        say(f"Serving {kind} version {state['version']}{restored}{', held by a rollback' if state['held'] else ''}.")


def _summary(run: "Run") -> dict[str, Any]:
    verdict = run.verdict
    return {
        "run_id": run.id,
        "started": run.started.isoformat(timespec="seconds"),
        "verb": run.verb,
        "data": run.request.get("data"),
        "data_digest": run.data_digest,
        "settings": run.request.get("settings", {}),
        "metrics": verdict.metrics if verdict else {},
        "blessed": not verdict.reasons if verdict else None,
        "reasons": verdict.reasons if verdict else [],
        "outcome": run.outcome,
        "version": run.version,
    }


def _cells(run: dict[str, Any]) -> list[object]:
    scores = describe_metrics(dict(list(run["metrics"].items())[:2]))
    settings = " ".join(
        f"{section}.{key}={value}" for section, own in run["settings"].items() for key, value in own.items()
    )
    return [
        run["run_id"],
        run["verb"],
        run["data_digest"][:10],
        run["outcome"],
        run["version"] or "-",
        scores,
        settings,
    ]
