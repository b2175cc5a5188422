"""The files of the ModelEvaluation artifact: scores by slice for TFMA, and the details that the report shows."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from tfx.utils import io_utils

from ...formats.records.verdict import Verdict
from ..gate.candidate import Candidate
from . import tfma_output

MISTAKES, MISTAKE_CHARACTERS = 20, 600
CONFUSED_CLASSES = 200
"""With more classes than this, a confusion matrix is too large to show."""
SLICE_VALUES = 100


def write_evaluation(folder: str, candidate: Candidate, verdict: Verdict, floor_columns: list[str]) -> None:
    """Fill the artifact's folder. `floor_columns` are the data's own columns to slice by."""
    tfma_output.write_metrics(folder, dict(_sliced_metrics(candidate, verdict, floor_columns)))
    io_utils.write_string_file(f"{folder}/details.json", json.dumps(_details(candidate)))


def _sliced_metrics(
    candidate: Candidate, verdict: Verdict, floor_columns: list[str]
) -> Iterator[tuple[tfma_output.Slice, dict[str, float]]]:
    """The scores of all test rows, then by label, by length, and by the commonest values of the floors' columns."""
    test, outcomes = candidate.data.test, candidate.outcomes
    yield None, {**verdict.metrics, "rows": len(test)}
    for label, scores in outcomes.per_class().items():
        yield ("label", label), scores
    length_ranges = np.array([f"{10**power} to {10 ** (power + 1) - 1}" for power in range(10)])
    columns = {"length": length_ranges[np.log10(np.maximum(test["length"].to_numpy(), 1)).astype(int)]}
    columns |= {name: test[f"column:{name}"].to_numpy() for name in floor_columns}
    for name, cells in columns.items():
        values, counts = np.unique(cells, return_counts=True)
        for value in values[np.argsort(-counts)[:SLICE_VALUES]]:
            part = outcomes.where(cells == value)
            yield (name, str(value)), {**part.metrics(candidate.manifest.multi_label), "rows": len(part)}


def _details(candidate: Candidate) -> dict[str, Any]:
    outcomes = candidate.outcomes
    details = {
        "labels": outcomes.labels,
        "per_class": outcomes.per_class(),
        "calibration": [column.tolist() for column in outcomes.calibration()],
        "mistakes": _most_confident_mistakes(candidate),
    }
    if not candidate.manifest.multi_label and len(outcomes.labels) <= CONFUSED_CLASSES:
        counts = confusion_matrix(outcomes.truth.argmax(1), outcomes.top, labels=range(len(outcomes.labels)))
        details["confusion"] = counts.tolist()
    return details


def _most_confident_mistakes(candidate: Candidate) -> list[dict[str, Any]]:
    data, outcomes = candidate.data, candidate.outcomes
    wrong = np.flatnonzero(~outcomes.top_is_right)
    worst = wrong[np.argsort(-outcomes.confidence[wrong])[:MISTAKES]]
    mistakes = data.test.select(["labels", "file", "line"]).take(worst).to_pylist()
    for mistake, row, text in zip(mistakes, worst, data.texts(data.test_rows[worst]), strict=True):
        mistake["text"] = text[:MISTAKE_CHARACTERS]
        mistake.update(answer=outcomes.labels[outcomes.top[row]], confidence=float(outcomes.confidence[row]))
    return mistakes
