"""`textmill monitor`: check live traffic for drift."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ...config.processes.importing import import_tensorflow_alone
from ...formats.sources import check_table
from ...pipeline.workspace.layout import Workspace
from .. import options
from ..output import command, one_line, print_json, print_table, quiet_frameworks, say, status_line
from ..standard_input import as_source

if TYPE_CHECKING:
    from ...pipeline.traffic.checks import TrafficCheck

DRIFT_STATUS = 3


def monitor(
    folder: options.WorkspaceDir,
    source: options.Traffic,
    sample: Annotated[int, Option(min=1, metavar="N", help="How many rows to draw at random and score.")] = 10_000,
    config: options.Config = None,
    assignments: options.Set = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Compare unlabelled traffic with the texts that the served classifier was judged on. Exits 3 on drift."""
    from ...pipeline.batch.scoring import connect_to_store

    settings = options.settings_from(config, assignments, encoding, text_column, None, {})
    data = settings.data.model_copy(update={"id_column": None})
    Workspace.open(folder)
    with quiet_frameworks(verbose):
        connect_to_store(settings.runtime, [source])
    notes: list[str] = []
    with as_source(source, data, notes) as rows:
        check_table(rows, data, labelled=False)
        with status_line("Reading") as show, quiet_frameworks(verbose):
            import_tensorflow_alone()
            from ...pipeline.traffic import monitor as watching

            check = watching.monitor(folder, rows, data, sample, lambda count: show(f"Read {count:,} rows"))
        notes += check.notes
    check.notes = notes

    if as_json:
        print_json(check.model_dump(mode="json"))
    else:
        _describe(check)
        if check.drifted:
            say(f"Next      {command('suggest', folder, source)}")
    if check.drifted:
        raise typer.Exit(DRIFT_STATUS)


def _describe(check: "TrafficCheck") -> None:
    for note in check.notes:
        say(note, "dim", stderr=True)
    figures = ([own.title, own.shown(own.test), own.shown(own.traffic), "moved" * own.moved] for own in check.signals)
    print_table(["", f"version {check.version}'s test texts", "traffic", ""], figures)
    low, high = check.interval
    say(f"\nTraffic   {check.texts:,} distinct texts from {check.rows:,} rows, beside {check.test_texts:,} test texts")
    say(
        f"Accuracy  about {check.estimated_accuracy:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"against {check.test_accuracy:.1%} on the test texts" + (". Under drift it may be lower" * check.drifted)
    )
    say(f"Verdict   {'Drift:' if check.drifted else 'No drift.'}", "bold red" if check.drifted else "bold green")
    for signal in (signal for signal in check.signals if signal.moved):
        say(f"          - {one_line(signal.reason)}")
        for example in signal.examples:
            say(f"              {one_line(example)}", "dim")
