"""`textmill suggest`: say which rows to label next."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...config.processes.importing import import_tensorflow_alone
from ...formats.sources import check_table
from ...serving.store import find_export
from .. import options
from ..output import one_line, print_json, print_table, quiet_frameworks, say, status_line
from ..standard_input import DASH, NAME, as_source

if TYPE_CHECKING:
    from ...pipeline.traffic.suggestions import Suggestions

SHOWN_TEXT = 200


def suggest(
    folder: options.ModelDir,
    source: options.Traffic,
    top: Annotated[int, Option(min=1, metavar="N", help="How many rows to list.")] = 100,
    groups: Annotated[int, Option(min=0, metavar="N", help="The most groups to show of texts that fit no class.")] = 10,
    output: Annotated[
        str | None,
        Option("--output", "--csv", metavar="FILE", help="Write a new .csv to fill in, or a .json for Label Studio."),
    ] = None,
    id_column: options.IdColumn = None,
    config: options.Config = None,
    assignments: options.Set = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """List the unlabelled rows that are most worth labelling, and groups of texts that fit no class."""
    from ...pipeline.batch.scoring import connect_to_store
    from ...pipeline.traffic.suggestions import check_output

    settings = options.settings_from(config, assignments, encoding, text_column, None, {"data.id_column": id_column})
    find_export(folder, "classifier")
    with quiet_frameworks(verbose):
        connect_to_store(settings.runtime, [source, output])
        if output is not None:
            output = os.path.expanduser(output)  # noqa: PTH111  a Path would spoil an address
            check_output(output)
    notes: list[str] = []
    with as_source(source, settings.data, notes) as rows:
        check_table(rows, settings.data, labelled=False)
        with status_line("Scoring") as show, quiet_frameworks(verbose):
            import_tensorflow_alone()
            from ...pipeline.traffic import suggest as choosing

            found = choosing.suggest(folder, rows, settings.data, top, groups, lambda n: show(f"Scored {n:,} rows"))
        notes += found.notes
    if source == DASH:
        found = replace(found, rows=[replace(row, file=NAME) for row in found.rows])

    for note in notes:
        say(note, "dim", stderr=True)
    say(f"Chose {len(found.rows):,} of {found.rows_read:,} rows; {found.already_labelled:,} have labels.", stderr=True)
    if output:
        found.write(output)
        say(f"Wrote them to {output}. Label any of them, and add that file to your training data.", stderr=True)
    _print(found, as_json, lists_rows=not output)


def _print(found: "Suggestions", as_json: bool, lists_rows: bool) -> None:
    if as_json:
        for row in found.rows:
            print_json(row.as_json())
        return
    if lists_rows and found.rows:
        cells = (
            [row.line, row.label, f"{row.confidence:.3f}", row.reason, row.text[:SHOWN_TEXT]] for row in found.rows
        )
        print_table(["line", "guess", "confidence", "reason", "text"], cells)
    if found.groups:
        say("\nGroups of texts that fit no class well. Each may be a new class, or a kind of text that one lacks:")
    for group in found.groups:
        say(one_line(f"{group.number:>2}. {', '.join(group.words)} ({group.share:.1%}, now mostly {group.guess!r})"))
        for example in group.examples:
            say(f"      {one_line(example[:SHOWN_TEXT])}", "dim")
