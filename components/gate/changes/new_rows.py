"""Finds a batch of new rows whose labels are wrong, by asking the served version, which has never seen them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from ....models.outcomes import Outcomes

PRIOR_ROWS = 5
"""A class's own test rows outweigh what is assumed of it once there are more than this."""
FALSE_ALARMS = 0.002
"""Roughly the share of nights on which sound rows may be taken for a bad batch."""


@dataclass(frozen=True)
class TrackRecord:
    """How often the served version is known to be right."""

    rows: int
    confidence: float | None
    """Its mean confidence on those rows, if that is known."""
    recall: np.ndarray
    """[labels]: how often its top answer is right on a row with that label."""
    recall_rows: np.ndarray
    """[labels]: the rows that each of those figures is worth."""
    answer_shares: np.ndarray
    """[labels]: how often a label would match its answer by chance."""

    @classmethod
    def measured(cls, test: Outcomes, label_shares: Mapping[str, float]) -> Self:
        """From its answers to its own test rows."""
        right = test.top_is_right.astype(float)
        assumed = cls.assumed(right.mean(), len(test), [label_shares.get(label, 0) for label in test.labels])
        rows = test.truth.sum(0) + PRIOR_ROWS
        recall = (right @ test.truth + PRIOR_ROWS * assumed.recall) / rows
        return cls(len(test), float(test.confidence.mean()), recall, rows, assumed.answer_shares)

    @classmethod
    def assumed(cls, accuracy: float, rows: int, label_shares: list[float]) -> Self:
        """From its accuracy alone. Less is expected on a class that had few training rows."""
        shares = np.array(label_shares) / sum(label_shares)
        recall = accuracy * np.minimum(1, shares / np.median(shares[shares > 0]))
        return cls(rows, None, recall, rows * shares + PRIOR_ROWS, shares)


@dataclass(frozen=True)
class SuspectBatch:
    rows: slice
    agreed: float
    """The share of these rows on which the served version gave the row's label."""
    expected: float


def find_suspect_batch(new: Outcomes, record: TrackRecord, min_agreement: float) -> SuspectBatch | None:
    """The run of new rows that the served version agrees with least, if that is far less than it should.

    `new` is in the order of the file. Looking at runs keeps the sound rows of later nights from hiding a bad batch.
    """
    row_labels = new.truth.multiply(1 / new.truth.sum(1)[:, None]).tocsr()  # [rows, labels], each row summing to 1
    expected = row_labels @ record.recall  # [rows]
    if record.confidence:  # rows are often chosen for labelling because the model is unsure of them
        expected = np.minimum(expected * new.confidence / record.confidence, 0.99)
    by_chance = np.minimum(new.truth @ record.answer_shares, expected)
    least = by_chance + min_agreement * (expected - by_chance)
    agreed = new.top_is_right
    run = _heaviest_run(least - agreed)
    length = run.stop - run.start
    if not length or not min_agreement:
        return None

    # What is expected was itself measured on few rows, and on fewer still if the run has only a few classes.
    class_shares = row_labels[run].sum(0) / length
    known_rows = min(record.rows, 1 / np.sum(class_shares**2 / record.recall_rows))
    share = float(expected[run].mean())
    as_few = stats.betabinom.cdf(agreed[run].sum(), length, share * known_rows + 0.5, (1 - share) * known_rows + 0.5)
    runs_of_this_length = len(new) / length
    if as_few * runs_of_this_length > FALSE_ALARMS:
        return None
    return SuspectBatch(run, float(agreed[run].mean()), share)


def _heaviest_run(weights: np.ndarray) -> slice:
    """The consecutive items with the greatest sum. Empty if no weight is positive."""
    totals = np.append(0, weights.cumsum())
    stop = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return slice(int(np.argmin(totals[: stop + 1])), stop)
