"""The files of the ModelEvaluation artifact: scores by slice for TFMA, and the details that the report shows."""

import heapq
import json
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import confusion_matrix
from tfx.utils import io_utils

from ...formats.records.verdict import Verdict
from ...formats.workspace_files import LEDGER_JOINER
from ..gate.answers import outcomes_of
from ..gate.candidate import Candidate
from ..gate.labelled_data import Answered
from . import tfma_output

MISTAKES, MISTAKE_CHARACTERS = 20, 600
CONFUSED_CLASSES = 200
"""With more classes than this, a confusion matrix is too large to show."""
SLICE_VALUES = 100
LENGTH_BORDERS = [10**power for power in range(10)]


def write_evaluation(folder: str, candidate: Candidate, verdict: Verdict, floor_columns: list[str]) -> None:
    """Fill the artifact's folder. `floor_columns` are the data's own columns to slice by."""
    tfma_output.write_metrics(folder, dict(_sliced_metrics(candidate, verdict, floor_columns)))
    io_utils.write_string_file(f"{folder}/details.json", json.dumps(_details(candidate)))


def _sliced_metrics(
    candidate: Candidate, verdict: Verdict, floor_columns: list[str]
) -> Iterator[tuple[tfma_output.Slice, dict[str, float]]]:
    """The scores of all test rows, then by label, by length, and by the commonest values of the floors' columns."""
    yield None, {**verdict.metrics, "rows": candidate.outcomes.total_rows}
    for label, scores in candidate.outcomes.per_class().items():
        yield ("label", label), scores
    by_length, lengths, _ = candidate.sliced(LENGTH_BORDERS)
    length_ranges = np.array([f"{start} to {10 * start - 1}" for start in np.maximum(lengths, 1).tolist()])
    columns = [("length", by_length, length_ranges)]
    for name in floor_columns:
        outcomes, _, cells = candidate.sliced(column=name)
        columns.append((name, outcomes, np.asarray(cells)))
    for name, outcomes, cells in columns:
        values, places = np.unique(cells, return_inverse=True)
        for place in np.argsort(-np.bincount(places, outcomes.copies))[:SLICE_VALUES]:
            part = outcomes.where(places == place)
            yield (name, str(values[place])), {**part.metrics(candidate.manifest.multi_label), "rows": part.total_rows}


def _details(candidate: Candidate) -> dict[str, Any]:
    outcomes = candidate.outcomes
    details = {
        "labels": outcomes.labels,
        "per_class": outcomes.per_class(),
        "calibration": [column.tolist() for column in outcomes.calibration()],
        "mistakes": _most_confident_mistakes(candidate),
    }
    if not candidate.manifest.multi_label and len(outcomes.labels) <= CONFUSED_CLASSES:
        truth, every_label = outcomes.truth.argmax(1), range(len(outcomes.labels))
        counts = confusion_matrix(truth, outcomes.top, labels=every_label, sample_weight=outcomes.copies)
        details["confusion"] = counts.tolist()
    return details


def _most_confident_mistakes(candidate: Candidate) -> list[dict[str, Any]]:
    worst: list[dict[str, Any]] = []
    for batch in candidate.data.read_test(["row", "file", "line"], candidate.answers):
        worst = heapq.nlargest(MISTAKES, worst + _worst_of(batch, candidate.labels), key=itemgetter("confidence"))
    for mistake, text in zip(worst, candidate.data.texts([mistake.pop("row") for mistake in worst]), strict=True):
        mistake["text"] = text[:MISTAKE_CHARACTERS]
    return worst


def _worst_of(batch: Answered, labels: list[str]) -> list[dict[str, Any]]:
    rows, (answers,) = batch
    truth = pc.split_pattern(rows["labels"].cast(pa.string()), LEDGER_JOINER)
    outcomes = outcomes_of(truth, answers, labels)
    wrong = np.flatnonzero(~outcomes.top_is_right)
    columns = {"labels": truth, "answer": answers["top"], "confidence": answers["confidence"]}
    mistakes = pa.table(columns | {name: rows[name] for name in ("row", "file", "line")})
    return mistakes.take(wrong[np.argsort(-outcomes.confidence[wrong])[:MISTAKES]]).to_pylist()
