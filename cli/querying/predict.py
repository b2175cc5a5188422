from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.sources import check_table, read_rows
from ...serving import load
from .. import options as o
from ..output import one_line, print_json, quiet_frameworks, say


def predict(
    folder: o.ModelDir,
    texts: Annotated[list[str] | None, Argument(metavar="TEXT...", help="Texts to classify.")] = None,
    source: Annotated[
        str | None, Option("--input", metavar="FILE", help="A table, or a file of one text a line.")
    ] = None,
    id_column: Annotated[str | None, Option(metavar="NAME", help="A column of --input to copy to the output.")] = None,
    config: o.Config = None,
    assignments: o.Set = None,
    encoding: o.Encoding = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    as_json: o.Json = False,
    verbose: o.Verbose = False,
) -> None:
    """Classify texts with the served model: one line for each, in order."""
    if bool(texts) == bool(source):
        raise InputError("Give either texts or --input FILE, as in: textmill predict DIR 'some text'")
    data = o.settings_from(config, assignments, encoding, text_column, label_column, {"data.id_column": id_column}).data
    if source:
        check_table(source, data, labelled=False)
    notes: list[str] = []
    with quiet_frameworks(verbose):
        classifier = load(folder)
        typed: dict[str, Any] = {"text": texts}
        for batch in _batches(source, data, notes) if source else [typed]:
            for place, prediction in enumerate(classifier.predict(batch["text"])):
                row = {"id": batch["id"][place]} if "id" in batch else {}
                print_json(row | prediction) if as_json else print(_as_line(row | prediction))
    for note in notes:
        say(note, "dim", stderr=True)


def _batches(source: str, settings: DataSettings, notes: list[str]) -> Iterator[dict[str, Any]]:
    for batch in read_rows(source, settings, labelled=False, notes=notes):
        yield {name: batch[name].to_pylist() for name in ("text", "id") if name in batch.schema.names}


def _as_line(prediction: dict[str, Any]) -> str:
    cells = [prediction["id"]] if "id" in prediction else []
    cells += [", ".join(prediction.get("labels", [prediction["label"]])), f"{prediction['confidence']:.3f}"]
    return "\t".join(map(one_line, cells + ([] if prediction.get("accepted", True) else ["unsure"])))
