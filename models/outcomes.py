"""What a classifier answered beside what was right, and the scores that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

CALIBRATION_BINS = 15


def label_matrix(rows: pa.Array | pa.ChunkedArray, labels: Sequence[str]) -> sparse.csr_array:
    """[rows, labels] from lists of names. A name outside `labels` is left out."""
    columns = pc.index_in(pc.list_flatten(rows), pa.array(labels, pa.string()))
    places = pc.list_parent_indices(rows).filter(columns.is_valid()).to_numpy(), columns.drop_null().to_numpy()
    return sparse.csr_array((np.ones(len(places[0]), np.int8), places), (len(rows), len(labels)))


@dataclass(frozen=True)
class Outcomes:
    labels: Sequence[str]
    truth: sparse.csr_array
    """[rows, labels] of 0 and 1, like `chosen`."""
    chosen: sparse.csr_array
    top: np.ndarray
    confidence: np.ndarray
    accepted: np.ndarray

    def __len__(self) -> int:
        return len(self.top)

    def where(self, rows: np.ndarray) -> Self:
        arrays = (self.truth, self.chosen, self.top, self.confidence, self.accepted)
        return type(self)(self.labels, *(array[np.flatnonzero(rows)] for array in arrays))

    @property
    def top_is_right(self) -> np.ndarray:
        return self.truth[np.arange(len(self)), self.top] > 0

    def score(self, metric: str) -> float:
        """Macro-F1 averages over the classes that these rows have. For many labels, accuracy means all are right."""
        if metric == "accuracy":
            return float(accuracy_score(self.truth, self.chosen))
        classes = np.flatnonzero(self.truth.sum(0)) if metric == "macro_f1" else None
        return float(f1_score(self.truth, self.chosen, labels=classes, average=metric[:5], zero_division=0))

    def per_class(self) -> dict[str, dict[str, float]]:
        columns = precision_recall_fscore_support(self.truth, self.chosen, zero_division=0)
        names = ("precision", "recall", "f1", "rows")
        return {
            label: dict(zip(names, map(float, row), strict=True))
            for label, *row in zip(self.labels, *columns, strict=True)
        }

    def calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, mean confidence and accuracy of each bin of confidence that has rows."""
        bins = np.minimum(np.nan_to_num(self.confidence) * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        rows = np.bincount(bins)
        confidence, right = (
            np.bincount(bins, sums)[rows > 0] for sums in (np.nan_to_num(self.confidence), self.top_is_right)
        )
        return rows[rows > 0], confidence / rows[rows > 0], right / rows[rows > 0]

    def metrics(self, multi_label: bool = False, abstains: bool = False) -> dict[str, float]:
        scores = {name: self.score(name) for name in ["accuracy", "macro_f1", *["micro_f1"] * multi_label]}
        rows, confidence, accuracy = self.calibration()
        scores["calibration_error"] = float(np.average(abs(confidence - accuracy), weights=rows))
        if abstains:
            scores["coverage"] = float(self.accepted.mean())
            if self.accepted.any():
                scores["accepted_precision"] = float(self.top_is_right[self.accepted].mean())
        return scores

    def influence(self, metric: str) -> np.ndarray:
        """Each row's first-order effect on the score. Two models' differences give their paired standard error."""
        hits, marks = self.truth * self.chosen, self.truth + self.chosen
        if metric == "accuracy":
            return (2 * hits.sum(1) == marks.sum(1)).astype(float)
        if metric == "micro_f1":
            return (2 * hits.sum(1) - self.score(metric) * marks.sum(1)) * len(self) / marks.sum()
        present = self.truth.sum(0) > 0
        weight = present / np.maximum(marks.sum(0), 1)
        return (hits @ (2 * weight) - marks @ (2 * hits.sum(0) * weight**2)) * len(self) / present.sum()
