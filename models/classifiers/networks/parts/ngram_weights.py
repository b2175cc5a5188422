"""Which n-grams to keep and how much each counts, in memory that does not grow with the data."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ...training.rows import LabelledRows

SMOOTHING = 1.0
"""The pseudo-count of texts that hold each n-gram, spread over the classes as the real texts are."""


class NgramWeights(NamedTuple):
    """The commonest n-grams of one kind."""

    hashes: np.ndarray
    """[n-grams]."""
    weights: np.ndarray
    """[n-grams]."""
    recurring: np.ndarray
    """A scalar: Good and Turing's estimate of the share of a new text's n-grams that training has seen."""


def weigh_ngrams(rows: LabelledRows, feature: str, weighting: str, limit: int) -> NgramWeights:
    """Count one kind of n-gram in the training rows, and weigh the `limit` commonest."""
    counts, total_texts = _Counts(len(rows.labels)), 0
    for pool in rows.pools([feature]):
        pool = pool.filter(pc.field("weight") > 0)
        counts.add(pool[feature], rows.targets_of(pool))
        total_texts += len(pool)
        if len(counts.hashes) > 3 * limit:
            counts.keep_commonest(2 * limit)
    recurring = counts.texts[counts.texts > 1].sum() / max(counts.texts.sum(), 1)
    counts.keep_commonest(limit)
    if weighting == "tfidf":
        weights = np.log((1 + total_texts) / (1 + counts.texts)) + 1
    else:
        weights = _unevenness(counts.by_class)
    return NgramWeights(counts.hashes, weights.astype(np.float32), np.array(recurring))


class _Counts:
    """How many texts hold each n-gram, in all and in each class."""

    def __init__(self, labels: int) -> None:
        self.hashes = np.zeros(0, np.int32)
        self.texts = np.zeros(0)
        self.by_class = sparse.csr_array((0, labels), dtype=np.float32)  # [n-grams, labels]

    def add(self, ngrams: pa.ChunkedArray, targets: sparse.csr_array) -> None:
        """Count more texts, from a list of distinct hashes for each and their targets [texts, labels]."""
        known = len(self.hashes)
        # The known hashes go first, so that they keep their places.
        coded = pc.dictionary_encode(pa.concat_arrays([pa.array(self.hashes), *pc.list_flatten(ngrams).chunks]))
        places, self.hashes = coded.indices[known:].to_numpy(), coded.dictionary.to_numpy()
        size = len(self.hashes)

        offsets = np.append(0, pc.list_value_length(ngrams).to_numpy().cumsum()).astype(np.int32)
        occurs_in = sparse.csc_array((np.ones(len(places), np.float32), places, offsets), (size, len(ngrams)))
        self.by_class.resize((size, targets.shape[1]))
        self.by_class = (self.by_class + occurs_in @ targets).tocsr()
        self.texts = np.pad(self.texts, (0, size - known)) + np.bincount(places, minlength=size)

    def keep_commonest(self, count: int) -> None:
        kept = np.argsort(-self.texts, kind="stable")[:count]
        self.hashes, self.texts, self.by_class = self.hashes[kept], self.texts[kept], self.by_class[kept]


def _unevenness(by_class: sparse.csr_array) -> np.ndarray:
    """How much each n-gram says about the class: the square root of the KL divergence of its classes from the prior.

    For two classes it follows the naive Bayes log-count ratio of Wang and Manning (2012), and it extends to any number.
    """
    ngrams = by_class.shape[0]
    prior = (by_class.sum(0) + 1e-9) / max(by_class.sum(), 1)  # [labels]
    totals = by_class.sum(1) + SMOOTHING  # [n-grams]

    # The terms of the classes in which an n-gram occurs, one for each stored cell.
    ngram_of_cell = np.repeat(np.arange(ngrams), np.diff(by_class.indptr))
    prior_of_cell = prior[by_class.indices]
    shares = (by_class.data + SMOOTHING * prior_of_cell) / totals[ngram_of_cell]
    where_seen = np.bincount(ngram_of_cell, shares * np.log(shares / prior_of_cell), ngrams)

    # In every other class its share is the prior times one factor, so those terms sum in closed form.
    factor = SMOOTHING / totals
    prior_unseen = 1 - np.bincount(ngram_of_cell, prior_of_cell, ngrams)
    return np.sqrt(np.maximum(where_seen + prior_unseen * factor * np.log(factor), 0))
