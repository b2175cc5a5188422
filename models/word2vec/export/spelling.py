"""Subwords: how n-gram vectors are fitted to trained word vectors.

fastText trains n-grams together with the words, and so updates some twenty shared rows for each word. Fitting them
afterwards takes seconds. Rare words then get the two things that they gain by joint training: they borrow from words
of like spelling, and they no longer huddle together.
"""

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from ....formats.vectors import WordVectors
from ....formats.vectors.arrays import unit_length
from ....formats.vectors.subwords import Subwords, TypicalWord, ngrams_of

MOST_NGRAMS = 500_000
COMMON_WORDS = 5000

MOST_RISE = 0.2
"""Of a word's part along the shared axis. Where a word has far less of it than others, the axis carries meaning."""
USES_LIKE_SPELLING = 100
"""A word's spelling counts as much as this many uses."""
HALF_TRUSTED_USES = 20
"""In the regression, a word with so many uses weighs half as much as a common one."""
RIDGE, SOLVER_STEPS = 5, 6

FITTING_PASSES = 2
"""With more, a word's n-grams come to cancel each other's errors, and a typo that drops some of them does more harm."""
COUNT_POWER = 1.5
"""In an n-gram, a word weighs its count to this power, since a misspelling is most likely of a common word."""


def with_subwords(vectors: WordVectors, counts: np.ndarray, is_new: np.ndarray) -> WordVectors:
    """The vectors with n-grams. The words that `is_new` [words] marks are first improved, by their `counts` [words]."""
    ngrams, holds = _ngram_matrix(vectors.words)
    uses = holds.T @ counts.astype(np.float32)  # [ngrams]
    kept = np.argsort(-uses, kind="stable")[:MOST_NGRAMS]
    holds = holds[:, kept]

    lengths = np.linalg.norm(vectors.matrix, axis=1, keepdims=True)
    matrix = np.where(is_new[:, None], lengths * _improved(vectors.unit, counts, holds), vectors.matrix)

    unit = unit_length(matrix)
    centre = unit.mean(axis=0)
    radius = np.linalg.norm(unit[:COMMON_WORDS] - centre, axis=1).mean()
    typical = TypicalWord(length=float(lengths[:COMMON_WORDS].mean()), centre=centre.tolist(), radius=float(radius))
    ngram_vectors = _ngram_vectors(unit_length(unit - centre), counts, holds).astype(np.float16)
    return WordVectors(vectors.words, matrix, Subwords([ngrams[one] for one in kept], ngram_vectors, typical))


def _improved(unit: np.ndarray, counts: np.ndarray, holds: scipy.sparse.csr_array) -> np.ndarray:
    """Better vectors [words, dim] of length 1, above all for rare words.

    A vector has a part along the axis that all words share, and a part of its own. The less a word was trained, the
    more it has of the first, so that any two rare words look alike: that part becomes a typical common word's. The
    other turns towards what the word's n-grams predict.
    """
    axis = unit_length(unit.mean(axis=0))
    shared = (unit @ axis)[:, None]
    own = unit_length(unit - shared * axis)

    trust = (counts / (counts + HALF_TRUSTED_USES)).astype(np.float32)
    spelling_share = (USES_LIKE_SPELLING / (USES_LIKE_SPELLING + counts)).astype(np.float32)[:, None]
    own = unit_length((1 - spelling_share) * own + spelling_share * _ridge_fit(holds, own, trust))

    shared = np.minimum(np.median(shared[:COMMON_WORDS]), shared + MOST_RISE)
    return shared * axis + np.sqrt(np.maximum(1 - shared**2, 0)) * own


def _ridge_fit(holds: scipy.sparse.csr_array, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[words, dim]: what a ridge regression on the n-grams makes of `targets` [words, dim], with `weights` [words].

    Unlike a mean of relatives, it lets an ending such as `ing>` explain only what the stems leave over.
    """
    weighted = (holds.T * weights).tocsr()  # [ngrams, words]
    shape, size = (holds.shape[1], targets.shape[1]), holds.shape[1] * targets.shape[1]
    diagonal = weighted.sum(axis=1)[:, None] + RIDGE

    def times_normal_matrix(flat: np.ndarray) -> np.ndarray:
        return (weighted @ (holds @ flat.reshape(shape))).ravel() + RIDGE * flat

    normal_matrix, preconditioner = (
        scipy.sparse.linalg.LinearOperator((size, size), product, dtype=np.float32)
        for product in (times_normal_matrix, lambda flat: (flat.reshape(shape) / diagonal).ravel())
    )
    flat, _ = scipy.sparse.linalg.cg(
        normal_matrix, (weighted @ targets).ravel(), maxiter=SOLVER_STEPS, M=preconditioner
    )
    return holds @ flat.reshape(shape)


def _ngram_vectors(directions: np.ndarray, counts: np.ndarray, holds: scipy.sparse.csr_array) -> np.ndarray:
    """[ngrams, dim]: vectors whose mean, over a word's n-grams, is near its row of `directions` [words, dim].

    An n-gram starts as a mean of the words that hold it, and each further pass adds the same mean of what is missing.
    """
    weights = (counts**COUNT_POWER).astype(np.float32)
    mean_over_words = (holds.T * weights / (holds.T @ weights)[:, None]).tocsr()  # [ngrams, words]
    ngrams_in_word = np.maximum(holds.sum(axis=1), 1)[:, None]
    matrix = mean_over_words @ directions
    for _ in range(FITTING_PASSES - 1):
        matrix += mean_over_words @ (directions - holds @ matrix / ngrams_in_word)
    return matrix


def _ngram_matrix(words: list[str]) -> tuple[list[str], scipy.sparse.csr_array]:
    """The distinct n-grams of the words, and how often each word holds each: float32 [words, ngrams]."""
    column_of: dict[str, int] = {}
    columns: list[int] = []
    row_ends = [0]
    for word in words:
        columns += [column_of.setdefault(ngram, len(column_of)) for ngram in ngrams_of(word)]
        row_ends.append(len(columns))
    return list(column_of), scipy.sparse.csr_array((np.ones(len(columns), np.float32), columns, row_ends))
