from typing import Annotated

from typer import Argument

from ...formats.sources import check_table
from ...serving.store import find_export
from .. import options as o
from ..output import describe_metrics, print_json, print_table, quiet_frameworks, say


def evaluate(
    folder: o.ModelDir,
    data: Annotated[str, Argument(help="Labelled texts, in any form that `train` takes.")],
    config: o.Config = None,
    assignments: o.Set = None,
    encoding: o.Encoding = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    as_json: o.Json = False,
    verbose: o.Verbose = False,
) -> None:
    """Score the served classifier on labelled texts."""
    settings = o.settings_from(config, assignments, encoding, text_column, label_column).data
    export = find_export(folder, "classifier")
    check_table(data, settings)
    with quiet_frameworks(verbose):
        from ...pipeline.analysis import evaluate as scoring

        scores = scoring.evaluate(export, data, settings)
    for note in scores["notes"]:
        say(note, "dim", stderr=True)
    if as_json:
        print_json(scores)
        return
    rows = scores["rows"]
    skipped = f" ({rows['skipped']:,} more have no text or no label)" if rows["skipped"] else ""
    say(f"{describe_metrics(scores['metrics'])}, on {rows['test']:,} rows{skipped}\n")
    shares = ("precision", "recall", "f1")
    print_table(
        ["label", "precision", "recall", "F1", "rows"],
        (
            [label, *(f"{own[name]:.1%}" for name in shares), f"{own['rows']:,.0f}"]
            for label, own in scores["classes"].items()
        ),
    )
