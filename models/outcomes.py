"""What a classifier answered beside what was right, and the scores that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.metrics import precision_recall_fscore_support

CALIBRATION_BINS = 15


def label_matrix(
    rows: pa.Array | pa.ChunkedArray, labels: Sequence[str], values: np.ndarray | None = None
) -> sparse.csr_array:
    """Turn each row's list of label names into 0s and 1s [rows, labels]. A name outside `labels` is left out.

    `values` gives a number for each name of the flattened `rows`, to use in place of 1.
    """
    columns = pc.index_in(pc.list_flatten(rows), pa.array(labels, pa.string()))
    known = columns.is_valid().to_numpy(zero_copy_only=False)
    places = pc.list_parent_indices(rows).to_numpy()[known], columns.drop_null().to_numpy()
    marks = np.ones(known.sum(), np.int8) if values is None else values[known]
    return sparse.csr_array((marks, places), (len(rows), len(labels)))


def f1(hits: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """F1 from counts. `marks` counts the true labels and the chosen ones together."""
    return 2 * hits / np.maximum(marks, 1)


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    """[rows]: the bin of the calibration that each confidence falls in."""
    return np.minimum(np.nan_to_num(confidence) * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)


@dataclass(frozen=True)
class Outcomes:
    """One classifier's answers to some labelled rows."""

    labels: Sequence[str]
    truth: sparse.csr_array
    """[rows, labels]: 1 where the row has the label."""
    chosen: sparse.csr_array
    """[rows, labels]: 1 where the classifier gave the label."""
    top: np.ndarray
    """[rows]: the place in `labels` of the highest score."""
    confidence: np.ndarray
    """[rows]: that score."""
    accepted: np.ndarray
    """[rows]: false where the classifier abstained."""
    counts: np.ndarray | None = None
    """[rows]: if rows that are alike are held only once, how many each stands for."""

    def __len__(self) -> int:
        return len(self.top)

    @property
    def copies(self) -> np.ndarray:
        """[rows]: how many rows of the data each stands for."""
        return np.ones(len(self), np.int64) if self.counts is None else self.counts

    @property
    def total_rows(self) -> int:
        """The rows of the data that these stand for."""
        return int(self.copies.sum())

    def share(self, rows: np.ndarray) -> float:
        """The share of the data's rows that a mask [rows] marks."""
        return float(np.average(rows, weights=self.copies))

    def where(self, rows: np.ndarray) -> Self:
        """The rows that are true in a mask [rows]."""
        arrays = (self.truth, self.chosen, self.top, self.confidence, self.accepted, self.copies)
        return type(self)(self.labels, *(array[np.flatnonzero(rows)] for array in arrays))

    @property
    def hits(self) -> sparse.csr_array:
        """[rows, labels]: 1 where a label is both true and chosen."""
        return self.truth * self.chosen

    @property
    def all_right(self) -> np.ndarray:
        """[rows]: whether the chosen labels are exactly the true ones."""
        return abs(self.truth - self.chosen).sum(1) == 0

    @property
    def top_is_right(self) -> np.ndarray:
        """[rows]: whether the label with the highest score is among the true ones."""
        return self.truth[np.arange(len(self)), self.top] > 0

    def score(self, metric: str) -> float:
        """The `accuracy`, `macro_f1` or `micro_f1` of these rows.

        Macro-F1 averages over the classes that the rows have. Accuracy counts a row only if all its labels are right.
        """
        if metric == "accuracy":
            return self.share(self.all_right)
        hits, marks = self.copies @ self.hits, self.copies @ (self.truth + self.chosen)  # [labels]
        if metric == "micro_f1":
            return float(f1(hits.sum(), marks.sum()))
        return float(f1(hits, marks)[self.truth.sum(0) > 0].mean())

    def per_class(self) -> dict[str, dict[str, float]]:
        """Each label's precision, recall, F1 and number of rows."""
        columns = precision_recall_fscore_support(self.truth, self.chosen, sample_weight=self.counts, zero_division=0)
        names = ("precision", "recall", "f1", "rows")
        return {
            label: dict(zip(names, map(float, row), strict=True))
            for label, *row in zip(self.labels, *columns, strict=True)
        }

    def calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, mean confidence and accuracy of each bin of confidence that has rows."""
        bins, summed = confidence_bins(self.confidence), (1, np.nan_to_num(self.confidence), self.top_is_right)
        rows, confidence_sums, right = (np.bincount(bins, values * self.copies) for values in summed)
        used = rows > 0
        return rows[used].astype(int), confidence_sums[used] / rows[used], right[used] / rows[used]

    def metrics(self, multi_label: bool = False, abstains: bool = False) -> dict[str, float]:
        """Every score that a run reports for this kind of classifier."""
        names = ["accuracy", "macro_f1", "micro_f1"] if multi_label else ["accuracy", "macro_f1"]
        scores = {name: self.score(name) for name in names}
        rows, confidence, accuracy = self.calibration()
        scores["calibration_error"] = float(np.average(abs(confidence - accuracy), weights=rows))
        if abstains:
            scores["coverage"] = self.share(self.accepted)
            if self.accepted.any():
                scores["accepted_precision"] = self.share(self.top_is_right & self.accepted) / scores["coverage"]
        return scores
