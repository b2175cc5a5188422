"""The gate's statistics: one paired comparison of two models, and an interval for one model's score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, stats

from ...models.outcomes import Outcomes, f1

Z_95 = 1.96
"""Standard errors on each side of a 95% interval."""
IMAGINED_DISAGREEMENTS = 4
"""Added to a comparison's variance, half of them each way. Without them, two models that happen to agree on a few
rows would seem certain to be equally good."""
RESAMPLES = 100


@dataclass(frozen=True)
class Change:
    """How a score differs between two models that answered the same items."""

    before: float
    after: float
    standard_error: float

    @classmethod
    def paired(
        cls,
        before: float,
        after: float,
        effects: np.ndarray,
        imagined: int = IMAGINED_DISAGREEMENTS,
        copies: np.ndarray | None = None,
    ) -> Self:
        """Compare two scores, given `effects` [items]: how far each item's change of answer moves the score.

        `copies` [items] says how often each item occurs, if not once.
        """
        items = len(effects) if copies is None else int(copies.sum())
        deviations = effects - np.average(effects, weights=copies)
        variance = items * np.average(deviations**2, weights=copies) + imagined / items**2
        return cls(float(before), float(after), float(np.sqrt(variance)))

    @classmethod
    def in_share(
        cls,
        before: np.ndarray,
        after: np.ndarray,
        imagined: int = IMAGINED_DISAGREEMENTS,
        copies: np.ndarray | None = None,
    ) -> Self:
        """Compare the shares of items that are true in two arrays [items]."""
        share_before, share_after = (np.average(items, weights=copies) for items in (before, after))
        effects = (after.astype(float) - before) / (len(after) if copies is None else copies.sum())
        return cls.paired(share_before, share_after, effects, imagined, copies)

    @classmethod
    def in_metric(cls, before: Outcomes, after: Outcomes, metric: str, imagined: int = IMAGINED_DISAGREEMENTS) -> Self:
        """Compare two classifiers on the same rows."""
        if metric == "accuracy":
            return cls.in_share(before.all_right, after.all_right, imagined, after.copies)
        effects = f1_effects(before, after, metric)
        return cls.paired(before.score(metric), after.score(metric), effects, imagined, after.copies)

    @classmethod
    def unpaired(cls, before: Outcomes, after: Outcomes, metric: str) -> Self:
        """Compare two classifiers that each answered rows of their own."""
        intervals = score_interval(before, metric), score_interval(after, metric)
        return cls(before.score(metric), after.score(metric), _joint_error(*intervals))

    @classmethod
    def in_coverage(cls, before: Outcomes, after: Outcomes, paired: bool) -> Self:
        """Compare the shares of answers that two classifiers accept, on the same rows or each on its own."""
        if paired:
            return cls.in_share(before.accepted, after.accepted, copies=after.copies)
        old, new = before.share(before.accepted), after.share(after.accepted)
        return cls(
            old, new, _joint_error(share_interval(old, before.total_rows), share_interval(new, after.total_rows))
        )

    @property
    def drop(self) -> float:
        return round(self.before - self.after, 9)

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return Z_95 * self.standard_error

    @property
    def is_clear_fall(self) -> bool:
        """Whether the whole interval lies below zero."""
        return self.drop > self.margin

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `after - before`."""
        return max(-1, -self.drop - self.margin), min(1, -self.drop + self.margin)


def f1_effects(before: Outcomes, after: Outcomes, metric: str) -> np.ndarray:
    """[rows]: how F1 would move if that row alone took the second model's answer.

    Unlike a derivative, this stays right for a class with a single row.
    """
    flips = sparse.coo_array(after.chosen - before.chosen)  # [rows, labels]: +1 newly chosen, -1 no longer chosen
    if not flips.nnz:
        return np.zeros(len(before))
    is_true = before.truth[flips.row, flips.col]
    hits, marks = before.copies @ before.hits, before.copies @ (before.truth + before.chosen)  # [labels]
    if metric == "micro_f1":
        hits, marks, weight = hits.sum(), marks.sum(), 1
    else:
        present = before.truth.sum(0) > 0
        hits, marks, weight = hits[flips.col], marks[flips.col], present[flips.col] / present.sum()
    moves = f1(hits + flips.data * is_true, marks + flips.data) - f1(hits, marks)
    return np.bincount(flips.row, weight * moves, len(before))


def correlation_effects(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[items]: each item's part in Spearman's correlation of two arrays, to first order."""
    if not np.ptp(first) or not np.ptp(second):
        return np.zeros(len(first))
    x, y = stats.zscore(stats.rankdata(first)), stats.zscore(stats.rankdata(second))
    return (x * y - np.mean(x * y) * (x**2 + y**2) / 2) / len(x)


def score_interval(outcomes: Outcomes, metric: str) -> tuple[float, float]:
    """The 95% interval of one model's score."""
    score, rows = outcomes.score(metric), float(outcomes.total_rows)
    if metric != "accuracy" and (variance := _f1_variance(outcomes, metric)):
        rows = min(rows, score * (1 - score) / variance)  # as many as would make a plain share this noisy
    return share_interval(score, rows)


def share_interval(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval, which holds near 0 and 1 and on few rows."""
    centre = (share * rows + Z_95**2 / 2) / (rows + Z_95**2)
    margin = Z_95 * float(np.sqrt(share * (1 - share) * rows + Z_95**2 / 4)) / (rows + Z_95**2)
    return max(0, centre - margin), min(1, centre + margin)


def _joint_error(*intervals: tuple[float, float]) -> float:
    """The standard error of the difference of two independent scores, from their 95% intervals."""
    return float(np.linalg.norm([high - low for low, high in intervals])) / (2 * Z_95)


def _f1_variance(outcomes: Outcomes, metric: str) -> float:
    """By the bootstrap."""
    random, scores = np.random.default_rng(0), []
    hits, marks = outcomes.hits, outcomes.truth + outcomes.chosen
    for _ in range(RESAMPLES):
        copies = random.multinomial(outcomes.total_rows, outcomes.copies / outcomes.total_rows)  # [rows]
        if metric == "micro_f1":
            scores.append(f1((copies @ hits).sum(), (copies @ marks).sum()))
        else:
            scores.append(f1(copies @ hits, copies @ marks)[copies @ outcomes.truth > 0].mean())
    return float(np.var(scores))
