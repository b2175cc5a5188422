"""`textmill predict`: classify texts with a published classifier."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.sources import check_table, read_rows
from ...serving import load
from .. import options
from ..output import one_line, print_json, quiet_frameworks, say


def predict(
    folder: options.ModelDir,
    texts: Annotated[list[str] | None, Argument(metavar="TEXT...", help="Texts to classify.")] = None,
    source: Annotated[
        str | None, Option("--input", metavar="FILE", help="A table, or a file of one text a line.")
    ] = None,
    id_column: Annotated[str | None, Option(metavar="NAME", help="A column of --input to copy to the output.")] = None,
    config: options.Config = None,
    assignments: options.Set = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Classify texts with the served model: one line for each, in order."""
    if bool(texts) == bool(source):
        raise InputError("Give either texts or --input FILE, as in: textmill predict DIR 'some text'")
    own_flags = {"data.id_column": id_column}
    settings = options.settings_from(config, assignments, encoding, text_column, label_column, own_flags).data
    if source:
        check_table(source, settings, labelled=False)
    notes: list[str] = []
    with quiet_frameworks(verbose):
        classifier = load(folder)
        from_arguments: dict[str, Any] = {"text": texts}
        for batch in _read_batches(source, settings, notes) if source else [from_arguments]:
            for place, prediction in enumerate(classifier.predict(batch["text"])):
                row = {"id": batch["id"][place], **prediction} if "id" in batch else prediction
                if as_json:
                    print_json(row)
                else:
                    print(_as_line(row))
    for note in notes:
        say(note, "dim", stderr=True)


def _read_batches(source: str, settings: DataSettings, notes: list[str]) -> Iterator[dict[str, Any]]:
    """Stream the source as batches, each with a list `text` and, if a column was named for it, a list `id`."""
    for batch in read_rows(source, settings, labelled=False, notes=notes):
        yield {name: batch[name].to_pylist() for name in ("text", "id") if name in batch.schema.names}


def _as_line(prediction: dict[str, Any]) -> str:
    """Tab-separated cells: any id, the labels, the confidence, and `unsure` if the model abstains."""
    cells = [prediction["id"]] if "id" in prediction else []
    cells.append(", ".join(prediction.get("labels", [prediction["label"]])))
    cells.append(f"{prediction['confidence']:.3f}")
    if not prediction.get("accepted", True):
        cells.append("unsure")
    return "\t".join(map(one_line, cells))
