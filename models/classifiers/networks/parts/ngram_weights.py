"""Which n-grams to keep, how much each counts, and for which labels it gets a parameter.

A parameter for every n-gram and label would not fit in memory with many labels. The most informative n-grams then get
such a full row, and each of the others gets votes: parameters for only the labels that it makes likelier.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ...training.rows import LabelledRows
from .ngram_counts import NgramCounts

SMOOTHING = 1.0
"""The pseudo-count of texts that hold each n-gram, spread over the classes as the real texts are."""
DISCOUNT = 0.75
"""As many new texts hold an n-gram about so much less often than the training texts, which it was picked from."""

# The limits on memory, for each kind of n-gram.
MOST_IN_FULL_ROWS, MOST_VOTES = 12_000_000, 6_000_000
MOST_COUNTED_CELLS = 14_000_000

# The limits on time: how many parameters of one kind a text uses on average. A long text may use more in proportion.
FULL_ROW_WORK, VOTE_WORK = 32_000, 1000
NGRAMS_IN_A_SHORT_TEXT = 300
FEW_LABELS = 256
"""With no more, full rows are quick enough however many a text uses."""
LEAST_VOTE_SHARE = 1 / 256
"""Of an n-gram's texts, those that a label needs for a vote. It also bounds the work for a text that is not average."""

SUMMED_UPDATES = 16
"""In a larger batch, the updates from up to so many texts may add up for one n-gram. More would overshoot."""


class NgramWeights(NamedTuple):
    """The kept n-grams of one kind. Those with full rows come first."""

    hashes: np.ndarray
    """[n-grams]."""
    weights: np.ndarray
    """[n-grams]."""
    paces: np.ndarray
    """[n-grams]: the factor on each one's learning rate."""
    recurring: np.ndarray
    """A scalar: Good and Turing's estimate of the share of a new text's n-grams that training has seen."""
    vote_counts: np.ndarray
    """[n-grams without a full row]."""
    vote_labels: np.ndarray
    """[votes], n-gram by n-gram."""
    uses: np.ndarray
    """[n-grams]: the share of new texts that are likely to hold each."""

    @property
    def full_rows(self) -> int:
        return len(self.hashes) - len(self.vote_counts)


def count_ngrams(rows: LabelledRows, feature: str, limit: int) -> NgramCounts:
    """Count one kind of n-gram in the training rows, well enough to find the `limit` commonest."""
    counts = NgramCounts(len(rows.labels))
    for pool in rows.pools([feature]):
        if pool := pool.filter(pc.field("weight") > 0):
            counts.add(pool[feature], rows.targets_of(pool))
        if len(counts.hashes) > 2 * limit:
            counts.keep_commonest(3 * limit // 2)
        counts.keep_most_telling_cells(MOST_COUNTED_CELLS)
    return counts


def weigh_ngrams(
    counts: NgramCounts, weighting: str, limit: int, outputs: int, batch_size: int, growth: int
) -> NgramWeights:
    """Weigh the `limit` commonest n-grams, for batches that are `growth` times the model's own. It uses up `counts`."""
    recurring = counts.totals[counts.texts > 1].sum() / max(counts.totals.sum(), 1)
    counts.keep_commonest(limit)
    divergences = _divergences(counts)
    length_factor = max(1, counts.all_uses / max(counts.all_texts, 1) / NGRAMS_IN_A_SHORT_TEXT)

    full_rows = len(counts.hashes)
    if outputs > FEW_LABELS or (outputs > 1 and full_rows * outputs > MOST_IN_FULL_ROWS):
        by_information = np.argsort(-counts.texts * divergences, kind="stable")
        counts.take(by_information)
        divergences = divergences[by_information]
        full_rows = min(full_rows, MOST_IN_FULL_ROWS // outputs)
        if outputs > FEW_LABELS:
            work = counts.texts.cumsum() / counts.all_texts * outputs
            full_rows = min(full_rows, int(np.sum(work <= FULL_ROW_WORK * length_factor)))

    idf = np.log((1 + counts.all_texts) / (1 + counts.texts)) + 1
    weights = (idf if weighting == "tfidf" else np.sqrt(divergences)).astype(np.float32)
    # A larger batch means fewer steps, so each must be longer. But only a rare n-gram can take all of that.
    texts_in_own_batch = counts.texts / counts.all_texts * batch_size / growth
    paces = np.clip(SUMMED_UPDATES / texts_in_own_batch, 1, growth).astype(np.float32)
    hashes, uses = counts.hashes, ((counts.texts - DISCOUNT) / counts.all_texts).astype(np.float32)

    counts.take(np.arange(full_rows, len(hashes)))
    _keep_votes(counts, VOTE_WORK * length_factor)
    vote_counts, vote_labels = np.diff(counts.cells.indptr).astype(np.int32), counts.cells.indices.astype(np.int32)
    return NgramWeights(hashes, weights, paces, np.array(recurring), vote_counts, vote_labels, uses)


def _divergences(counts: NgramCounts) -> np.ndarray:
    """How much each n-gram says about the class: the KL divergence of its classes from the prior.

    For two classes its root follows the naive Bayes log-count ratio of Wang and Manning (2012).
    """
    ngrams, ngram_of_cell = len(counts.hashes), counts.ngram_of_cell
    prior_of_cell = counts.prior[counts.cells.indices]
    shares = (counts.cells.data + SMOOTHING * prior_of_cell) / (counts.totals + SMOOTHING)[ngram_of_cell]
    in_cells = np.bincount(ngram_of_cell, shares * np.log(shares / prior_of_cell), ngrams)

    # The other classes divide the rest of its texts as the prior does, so their terms sum in closed form.
    other_share = np.maximum(1 - np.bincount(ngram_of_cell, shares, ngrams), 1e-12)
    other_prior = np.maximum(1 - np.bincount(ngram_of_cell, prior_of_cell, ngrams), 1e-12)
    elsewhere = other_share * np.log(other_share / other_prior)
    return np.maximum(in_cells + np.where(other_prior > 1e-6, elsewhere, 0), 0)


def _keep_votes(counts: NgramCounts, most_work: float) -> None:
    """Keep the cells that say most for the time that they take, until an average text has `most_work` of them."""
    counts.keep_most_telling_cells(MOST_VOTES)
    shares, lifts = counts.cell_shares(), counts.cell_lifts()
    useful = np.flatnonzero((lifts > 0) & (shares >= LEAST_VOTE_SHARE))
    best_first = useful[np.argsort(-(shares * lifts)[useful], kind="stable")]
    work = counts.texts[counts.ngram_of_cell[best_first]].cumsum() / counts.all_texts
    counts.cells.data[:] = 0
    counts.cells.data[best_first[work <= most_work]] = 1
    counts.cells.eliminate_zeros()
