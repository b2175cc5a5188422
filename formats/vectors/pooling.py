"""How much each word counts in a text's embedding, and what is taken away from every word first.

In a plain mean, the commonest words and the direction that all words share drown what a text is about. The remedy is
that of Arora, Liang and Ma (2017), "smooth inverse frequency".
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

HALF_WEIGHT_SHARE = 0.005
"""A word that is this share of the corpus counts half as much as a rare one."""


@dataclass(frozen=True, eq=False)
class Weighting:
    """A text's embedding is the sum of `weight * (vector at length 1 - common)` over its words, at length 1."""

    weights: np.ndarray
    """float32 [words]."""
    common: np.ndarray
    """float32 [dim]."""

    @classmethod
    def fit(cls, unit: np.ndarray, counts: np.ndarray) -> Self:
        """The weighting under which the corpus as a whole sums to zero, for vectors [words, dim] of length 1."""
        weights = (HALF_WEIGHT_SHARE / (HALF_WEIGHT_SHARE + counts / counts.sum())).astype(np.float32)
        return cls(weights, weighted_mean(unit, counts * weights))


def weighted_mean(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """float32 [dim], from rows [n, dim] and their weights [n]."""
    return (weights / weights.sum()).astype(np.float32) @ rows
