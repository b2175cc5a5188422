"""`textmill evaluate`: score a published classifier, with no pipeline."""

from typing import Annotated, Any

from typer import Argument

from ...config.processes.importing import import_tensorflow_alone
from ...formats.sources import check_table
from ...serving.store import find_export
from .. import options
from ..output import describe_metrics, print_json, print_table, quiet_frameworks, say


def evaluate(
    folder: options.ModelDir,
    data: Annotated[str, Argument(help="Labelled texts, in any form that `train` takes.")],
    config: options.Config = None,
    assignments: options.Set = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Score the served classifier on labelled texts."""
    settings = options.settings_from(config, assignments, encoding, text_column, label_column).data
    export = find_export(folder, "classifier")
    check_table(data, settings)
    with quiet_frameworks(verbose):
        import_tensorflow_alone()
        from ...pipeline.analysis import evaluate as scoring

        scores = scoring.evaluate(export, data, settings)
    for note in scores["notes"]:
        say(note, "dim", stderr=True)
    if as_json:
        print_json(scores)
    else:
        _print_scores(scores)


def _print_scores(scores: dict[str, Any]) -> None:
    """Print the scores on all rows, then a table with a line for each label."""
    rows = scores["rows"]
    skipped = f" ({rows['skipped']:,} more have no text or no label)" if rows["skipped"] else ""
    say(f"{describe_metrics(scores['metrics'])}, on {rows['test']:,} rows{skipped}\n")
    table = []
    for label, of_label in scores["classes"].items():
        shares = [f"{of_label[name]:.1%}" for name in ("precision", "recall", "f1")]
        table.append([label, *shares, f"{of_label['rows']:,.0f}"])
    print_table(["label", "precision", "recall", "F1", "rows"], table)
