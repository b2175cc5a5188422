"""What is fitted on validation data once the networks are trained: their blend, and the thresholds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

PRIOR_ROWS = 4.0
"""How firmly a blend keeps to equal shares, which matters only with few validation rows."""
FEW_POSITIVES = 10
"""A label with this many validation rows gets a threshold halfway between its own and the shared one."""


@dataclass(frozen=True)
class Blend:
    """Scores are the softmax, or for many labels the sigmoid, of a weighted sum of logits.

    With one network this is temperature scaling.
    """

    weights: np.ndarray
    bias: np.ndarray
    """For each label; zero unless the data is multi-label."""
    shares: np.ndarray
    """Each network's part in the sum, allowing for the size of its logits."""
    multi_label: bool
    loss: float

    @classmethod
    def fit(cls, logits: np.ndarray, truth: np.ndarray, multi_label: bool) -> Self:
        """`logits` is [networks, rows, labels]."""
        networks, rows, labels = logits.shape
        spread = logits.std(1 if multi_label else 2).mean(1) + 1e-6
        logits = (logits / spread[:, None, None]).astype(float)
        # Platt's softened targets keep the weights finite when every row is right.
        target = (truth * rows + (0.5 if multi_label else 1) / labels) / (rows + 1)

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights, shared, own = np.split(parameters, [networks, networks + 1])
            blended = np.tensordot(weights, logits, 1) + (shared + own) * multi_label
            if multi_label:
                value, error = (np.logaddexp(0, blended) - target * blended).sum(), special.expit(blended) - target
            else:
                logs = special.log_softmax(blended, 1)
                value, error = -(target * logs).sum(), np.exp(logs) * target.sum(1, keepdims=True) - target
            uneven, by_label = weights - weights.mean(), error.sum(0) * multi_label
            value += PRIOR_ROWS * uneven @ uneven + own @ own / 2
            slopes = np.tensordot(logits, error, 2) + 2 * PRIOR_ROWS * uneven
            return value, np.concatenate([slopes, [by_label.sum()], by_label + own])

        bounds = [(0.01, None)] * networks + [(None, None)] * (labels + 1)
        start = np.append(np.full(networks, 1 / networks), np.zeros(labels + 1))
        found = optimize.minimize(loss, start, jac=True, bounds=bounds)
        weights, shared, own = np.split(found.x, [networks, networks + 1])
        bias = (shared + own).astype(np.float32)
        return cls((weights / spread).astype(np.float32), bias, weights / weights.sum(), multi_label, found.fun / rows)

    def scores(self, logits: np.ndarray) -> np.ndarray:
        blended = np.tensordot(self.weights, logits, 1) + self.bias
        return special.expit(blended) if self.multi_label else special.softmax(blended, 1)


def best_thresholds(scores: np.ndarray, truth: np.ndarray, metric: str = "macro_f1") -> np.ndarray:
    """For each label, the score from which to choose it. Rare labels lean on the best threshold for all."""
    shared = _best_cut(scores.ravel(), truth.ravel())
    if metric != "macro_f1":
        return np.full(scores.shape[1], shared, np.float32)
    own = np.array([_best_cut(column, marks) for column, marks in zip(scores.T, truth.T, strict=True)])
    trust = truth.sum(0) / (truth.sum(0) + FEW_POSITIVES)
    return (trust * own + (1 - trust) * shared).astype(np.float32)


def _best_cut(scores: np.ndarray, truth: np.ndarray) -> float:
    order = np.argsort(-scores, kind="stable")
    f1 = truth[order].cumsum() / (np.arange(1, len(order) + 1) + truth.sum())
    best = int(f1.argmax())
    return float(scores[order[best : best + 2]].mean())


def accepting_threshold(confidence: np.ndarray, right: np.ndarray, precision: float) -> float | None:
    """The lowest confidence at and above which the answers reach `precision`, or None if there is none.

    One imagined mistake is counted, so that a few lucky rows do not pass for precision.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    reached = right[order].cumsum() / np.arange(2, len(order) + 2) >= precision
    cuts = np.flatnonzero(reached & np.append(ranked[1:] < ranked[:-1], True))
    if not len(cuts):
        return None
    return 0.0 if cuts[-1] == len(order) - 1 else float(ranked[cuts[-1]])
