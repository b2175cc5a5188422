"""Subwords: how n-gram vectors are fitted to trained word vectors.

fastText trains n-grams together with the words, and so updates some twenty shared rows for each word. Fitting them
afterwards takes a second. Rare words then borrow from their n-grams, which is what they gain by joint training.
"""

import numpy as np
import scipy.sparse

from ....formats.vectors import WordVectors
from ....formats.vectors.arrays import unit_length
from ....formats.vectors.subwords import Subwords, TypicalWord, ngrams_of

MOST_NGRAMS = 500_000
FITTING_PASSES = 2
"""With more, a word's n-grams come to cancel each other's errors, and a typo that drops some of them does more harm."""
COUNT_POWER = 1.5
"""In an n-gram, a word weighs its count to this power, since a misspelling is most likely of a common word."""
COMMON_WORDS = 5000
USES_LIKE_SPELLING = 50
"""A word's spelling counts as much as this many uses. With more, rare variants crowd out the word that a typo meant."""
CENTRE_SHARE = 2 / 3
"""Of the centre, in a vector from a spelling. Rare words gather there, and with all of it they would be the nearest."""


def with_subwords(vectors: WordVectors, counts: np.ndarray, is_new: np.ndarray) -> WordVectors:
    """The vectors with n-grams whose mean, over a word's own, points from the centre of all words to that word.

    First the words that `is_new` [words] marks turn towards their relatives, which hold the same n-grams: the lower
    their `counts` [words], the more. An n-gram then starts as a mean of the words that hold it, and each further pass
    adds the same mean of what is still missing.
    """
    ngrams, holds = _ngram_matrix(vectors.words)
    uses = holds.T @ counts.astype(np.float32)  # [ngrams]
    kept = np.argsort(-uses, kind="stable")[:MOST_NGRAMS]
    holds = holds[:, kept]
    ngrams_in_word = np.maximum(holds.sum(axis=1), 1)[:, None]

    centre = vectors.unit.mean(axis=0)
    lengths, radii = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (vectors.matrix, vectors.unit - centre))
    directions = unit_length(vectors.unit - centre)  # [words, dim]

    relatives = unit_length(holds @ (_mean_over_words(holds, counts) @ directions))
    spelling_share = (is_new * USES_LIKE_SPELLING / (USES_LIKE_SPELLING + counts)).astype(np.float32)[:, None]
    directions = unit_length((1 - spelling_share) * directions + spelling_share * relatives)
    turned = np.where(is_new[:, None], lengths * unit_length(centre + radii * directions), vectors.matrix)

    mean_over_words = _mean_over_words(holds, counts**COUNT_POWER)
    matrix = mean_over_words @ directions
    for _ in range(FITTING_PASSES - 1):
        matrix += mean_over_words @ (directions - holds @ matrix / ngrams_in_word)
    length, radius = float(lengths[:COMMON_WORDS].mean()), float(radii[:COMMON_WORDS].mean())
    typical = TypicalWord(length=length, centre=(CENTRE_SHARE * centre).tolist(), radius=radius)
    return WordVectors(
        vectors.words, turned, Subwords([ngrams[one] for one in kept], matrix.astype(np.float16), typical)
    )


def _mean_over_words(holds: scipy.sparse.csr_array, weights: np.ndarray) -> scipy.sparse.csr_array:
    """[ngrams, words]: takes, for each n-gram, the mean over the words that hold it, with their weights [words]."""
    weights = weights.astype(np.float32)
    return (holds.T * weights / (holds.T @ weights)[:, None]).tocsr()


def _ngram_matrix(words: list[str]) -> tuple[list[str], scipy.sparse.csr_array]:
    """The distinct n-grams of the words, and how often each word holds each: float32 [words, ngrams]."""
    column_of: dict[str, int] = {}
    columns: list[int] = []
    row_ends = [0]
    for word in words:
        columns += [column_of.setdefault(ngram, len(column_of)) for ngram in ngrams_of(word)]
        row_ends.append(len(columns))
    return list(column_of), scipy.sparse.csr_array((np.ones(len(columns), np.float32), columns, row_ends))
