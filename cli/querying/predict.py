"""`textmill predict`: classify texts with a published classifier, or embed them with published word vectors."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...config.errors import InputError
from ...config.processes.importing import import_tensorflow_alone
from ...config.settings import Settings
from ...formats.sources import check_table, id_fields
from ...serving import Classifier, Embeddings
from ...serving.classifier import rounded
from ...serving.loading import find_model
from .. import options
from ..output import one_line, print_json, quiet_frameworks, say, status_line
from ..standard_input import DASH, as_source

if TYPE_CHECKING:
    import pyarrow as pa

ANSWER_FIELDS = ("label", "confidence", "scores", "labels", "accepted", "embedding")


def predict(
    folder: options.ModelDir,
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT...", help="Texts to classify, or - for standard input.")
    ] = None,
    source: Annotated[
        str | None,
        Option("--input", metavar="FILE", help="A table, a file of one text a line, or - for standard input."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write a .csv, .parquet or .jsonl file, in place of printing. Embeddings: .npy, not .csv.",
        ),
    ] = None,
    top: Annotated[int | None, Option(min=1, metavar="K", help="Give each text's K best labels.")] = None,
    id_column: Annotated[
        list[str] | None,
        Option("--id-column", "--keep", metavar="NAME", help="A column of the input to copy. May be repeated."),
    ] = None,
    model: options.WhichModel = None,
    config: options.Config = None,
    assignments: options.Set = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Classify or embed texts with the served model: one line or row for each, in order."""
    from ...pipeline.batch import scoring

    if texts == [DASH] and not source:
        texts, source = None, DASH
    if bool(texts) == bool(source) or DASH in (texts or []):
        raise InputError(
            "Give either texts, or --input FILE, or - for standard input: textmill predict DIR 'some text'"
        )
    own_flags = {"data.id_column": id_column}
    settings = options.settings_from(config, assignments, encoding, text_column, label_column, own_flags)
    export, kind = find_model(folder, model)
    if kind == "embeddings" and top:
        raise InputError("--top is for a classifier's labels, and these are embeddings. Leave it out.")
    if kind == "embeddings" and id_column and (output or "").lower().endswith(".npy"):
        raise InputError("A .npy file holds only the embeddings, in the input's order. To keep columns, use .parquet.")
    with quiet_frameworks(verbose):
        scoring.connect_to_store(settings.runtime, [source, output])
        if output is not None:
            output = os.path.expanduser(output)  # noqa: PTH111  a Path would spoil an address
            scoring.check_output(output, None if source == DASH else source, kind)

    notes: list[str] = []
    with as_source(source, settings.data, notes) if source else contextlib.nullcontext(texts or []) as rows:
        if isinstance(rows, str):
            check_table(rows, settings.data, labelled=False)
        with quiet_frameworks(verbose):
            import_tensorflow_alone()
        if output:
            on_beam = bool(settings.runtime.beam_args) and source != DASH  # workers cannot read this process's input
            job = scoring.ScoringJob(export, rows, output, settings, top or 1, on_beam, kind)
            with status_line("Scoring") as show, quiet_frameworks(verbose):
                count = job.run(notes, lambda written: show(f"Scored {written:,} rows"))
        else:
            with quiet_frameworks(verbose):
                _print_predictions(
                    Classifier(export) if kind == "classifier" else Embeddings(export),
                    rows,
                    settings,
                    top,
                    as_json,
                    notes,
                )
    for note in notes:
        say(note, "dim", stderr=True)
    if output and as_json:
        print_json({"output": output, "rows": count, "model_dir": str(export)})
    elif output:
        say(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {output}.", stderr=True)


def _print_predictions(
    model: Classifier | Embeddings,
    source: str | Sequence[str],
    settings: Settings,
    top: int | None,
    as_json: bool,
    notes: list[str],
) -> None:
    from ...pipeline.batch.columns import distinct_names
    from ...pipeline.batch.scoring import batches_of_rows

    fields = id_fields(settings.data) if isinstance(source, str) else {}
    names = ["id"] if len(fields) == 1 else distinct_names(fields.values(), ANSWER_FIELDS)
    for rows, predictions in _predictions(model, batches_of_rows(source, settings, notes), top):
        copied_columns = [rows[field].to_pylist() for field in fields]
        for prediction, *copies in zip(predictions, *copied_columns, strict=True):
            if as_json:
                print_json(dict(zip(names, copies, strict=True)) | prediction)
            else:
                print("\t".join(map(one_line, [*copies, *_cells(prediction, top)])))


def _predictions(
    model: Classifier | Embeddings, batches: Iterable["pa.RecordBatch"], top: int | None
) -> Iterator[tuple["pa.RecordBatch", list[dict[str, Any]]]]:
    """Each batch of rows, with what `--json` prints for each."""
    if isinstance(model, Classifier):
        return ((rows, model.describe(answers, top)) for rows, answers in model.answer_batches(batches))
    return (
        (rows, [{"embedding": numbers} for numbers in rounded(embeddings).tolist()])
        for rows, embeddings in model.embed_batches(batches)
    )


def _cells(prediction: dict[str, Any], top: int | None) -> list[str]:
    """The answer and its confidence, or with `top` each of the best labels and its score. Then `unsure` if it is."""
    if "embedding" in prediction:
        return [" ".join(map(str, prediction["embedding"]))]
    if top:
        cells = [cell for label, score in prediction["scores"].items() for cell in (label, f"{score:.3f}")]
    else:
        cells = [", ".join(prediction.get("labels", [prediction["label"]])), f"{prediction['confidence']:.3f}"]
    return cells if prediction.get("accepted", True) else [*cells, "unsure"]
