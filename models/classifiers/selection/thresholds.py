"""The scores from which a label is chosen, and from which an answer is accepted."""

import numpy as np

FEW_POSITIVES = 10
"""A label with this many validation rows gets a threshold halfway between its own and the shared one."""


def best_thresholds(scores: np.ndarray, truth: np.ndarray, metric: str) -> np.ndarray:
    """For each label, the score from which choosing it is best for `metric`. Both arrays are [rows, labels]."""
    if metric == "accuracy":
        return np.full(scores.shape[1], _best_for_exact_matches(scores, truth), np.float32)
    shared = _best_for_f1(scores.ravel(), truth.ravel())
    if metric == "micro_f1":
        return np.full(scores.shape[1], shared, np.float32)
    own = np.array([_best_for_f1(*columns) for columns in zip(scores.T, truth.T, strict=True)])
    positives = truth.sum(axis=0)
    trust = positives / (positives + FEW_POSITIVES)  # a rare label's own threshold is mostly noise
    return (trust * own + (1 - trust) * shared).astype(np.float32)


def _best_for_f1(scores: np.ndarray, truth: np.ndarray) -> float:
    order = np.argsort(-scores, kind="stable")
    hits, chosen = truth[order].cumsum(), np.arange(1, len(order) + 1)
    last_chosen = int(np.argmax(2 * hits / (chosen + truth.sum())))
    return float(scores[order[last_chosen : last_chosen + 2]].mean())


def _best_for_exact_matches(scores: np.ndarray, truth: np.ndarray) -> float:
    """The one threshold under which the most rows have all their labels right."""
    # A row is right if the threshold lies above its best wrong label, and not above its worst true one.
    lows = np.where(truth, scores.min() - 1, scores).max(axis=1)
    highs = np.where(truth, scores, scores.max() + 1).min(axis=1)
    possible = lows < highs
    if not possible.any():
        return _best_for_f1(scores.ravel(), truth.ravel())
    lows, highs = np.sort(lows[possible]), np.sort(highs[possible])
    borders = np.unique(np.concatenate([lows, highs]))
    thresholds = (borders[:-1] + borders[1:]) / 2
    right_rows = lows.searchsorted(thresholds) - highs.searchsorted(thresholds)
    return float(thresholds[right_rows.argmax()])


def accepting_threshold(confidence: np.ndarray, right: np.ndarray, precision: float) -> float | None:
    """The lowest confidence at and above which the answers reach `precision`, or None if there is none.

    It counts one mistake more than there is, so that a few lucky rows do not pass for precision.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    accepted = np.arange(1, len(order) + 1)
    reaches_precision = right[order].cumsum() / (accepted + 1) >= precision
    ends_a_tie = np.append(ranked[1:] < ranked[:-1], True)
    cuts = np.flatnonzero(reaches_precision & ends_a_tie)
    if not len(cuts):
        return None
    return 0.0 if cuts[-1] == len(order) - 1 else float(ranked[cuts[-1]])
