"""`textmill audit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from ...config.errors import InputError
from ...config.processes.importing import importing_frameworks
from ...pipeline.workspace.layout import Workspace
from .. import options
from ..output import print_json, print_table, quiet_frameworks, say

COLUMNS = ["file", "line", "label", "suggested", "doubt", "text", "split"]
SHOWN_TEXT = 200


def audit(
    folder: options.WorkspaceDir,
    top: Annotated[int, Option(min=1, help="How many rows to list.")] = 50,
    csv_file: Annotated[Path | None, Option("--csv", metavar="FILE", help="Write them to a new CSV file.")] = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """List the latest run's rows that are most likely to be mislabelled, test rows included."""
    workspace = Workspace.open(folder)
    if csv_file and (csv_file.exists() or not csv_file.parent.is_dir()):
        raise InputError(f"--csv must name a new file in an existing folder, and {csv_file} is not one.")
    with quiet_frameworks(verbose):
        examples = _latest_examples(workspace)
    say("Training five models, each without a fifth of the rows.", stderr=True)
    with quiet_frameworks(verbose):
        with importing_frameworks():
            from ...pipeline.analysis import audit as auditing

        suspects = auditing.audit(examples, top)
    if csv_file:
        _write_csv(csv_file, [asdict(suspect) for suspect in suspects])
        say(f"Wrote {len(suspects):,} rows to {csv_file}.", stderr=True)
    if as_json:
        print_json({"rows": [asdict(suspect) for suspect in suspects]})
    elif not csv_file:
        shortened = (asdict(row) | {"doubt": f"{row.doubt:.3f}", "text": row.text[:SHOWN_TEXT]} for row in suspects)
        print_table(COLUMNS, (list(row.values()) for row in shortened))


def _latest_examples(workspace: Workspace) -> Path:
    """The rows of the last run that still has all of them."""
    from ...pipeline.workspace.history import History

    if examples := History(workspace).latest_examples():
        return examples
    raise InputError(f"{workspace.root} holds no labelled rows. Run `textmill train` on it first.")


def _write_csv(file: Path, rows: list[dict[str, object]]) -> None:
    import pyarrow as pa

    from ...formats.output.safe_csv import write_csv
    from ...formats.output.tables import write_tables

    write_tables(str(file), [pa.table({name: [row[name] for row in rows] for name in COLUMNS})], write_csv)
