"""Training on from earlier vectors, so that the new ones lie in the same space.

The training sees only the new text, and left alone would forget the old. So each word then moves only part of the way
to its newly trained vector: the share of all its uses that the new text has. A new word goes the whole way.
"""

import numpy as np

from ...formats.vectors import WordVectors
from ...formats.vectors.pooling import Weighting, weighted_mean
from ...formats.vectors.scores import median_cosine
from ...formats.vectors.space import VectorSpace
from .corpus import END, EncodedCorpus
from .request import TrainingRequest

SAMPLE_SPANS = 32


def write_start(request: TrainingRequest, earlier: VectorSpace, words: list[str]) -> None:
    """Have the training start those of its `words` that are not new from their earlier weights."""
    earlier_rows = earlier.vectors.exact_rows(words)
    ids = np.flatnonzero(earlier_rows >= 0)
    rows = earlier_rows[ids]
    np.savez(request.start_file, ids=ids, centres=earlier.vectors.matrix[rows], contexts=earlier.contexts[rows])


def combine(earlier: VectorSpace, trained: VectorSpace) -> VectorSpace:
    """The space of the earlier words and the new ones, commonest first. It has no weighting yet."""
    words = list(dict.fromkeys([*earlier.vectors.words, *trained.vectors.words]))
    old_count, place_of = len(earlier.vectors), {word: place for place, word in enumerate(words)}
    places = np.array([place_of[word] for word in trained.vectors.words])

    def with_new_rows(old: np.ndarray) -> np.ndarray:
        return np.concatenate([old, np.zeros((len(words) - old_count, *old.shape[1:]), old.dtype)])

    counts = with_new_rows(earlier.counts)
    counts[places] += trained.counts
    new_shares = (trained.counts / counts[places]).astype(np.float32)

    def blended(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        table = with_new_rows(old)
        is_learnt = table[places].any(axis=1)
        table[places] += np.where(is_learnt, new_shares, 1)[:, None] * (new - table[places])
        return table

    order = np.argsort(-counts, kind="stable")
    matrix = blended(earlier.vectors.matrix, trained.vectors.matrix)
    return VectorSpace(
        WordVectors([words[place] for place in order], matrix[order]),
        counts[order],
        blended(earlier.contexts, trained.contexts)[order],
        weighting=None,
        phrases=list(dict.fromkeys([*earlier.phrases, *trained.phrases])),
    )


def carried_weighting(earlier: VectorSpace | None, vectors: WordVectors, counts: np.ndarray) -> Weighting:
    """The weighting for these vectors, in which the words of an earlier one keep their weights.

    The common direction then only follows their vectors. If it followed the mix of words too, text on a new subject
    would shift every stored embedding.
    """
    fitted = Weighting.fit(vectors.unit, counts)
    if not earlier or not (old := earlier.weighting):
        return fitted
    rows = vectors.exact_rows(earlier.vectors)
    fitted.weights[rows] = old.weights
    drift = weighted_mean(vectors.unit[rows] - earlier.vectors.unit, earlier.counts * old.weights)
    return Weighting(fitted.weights, old.common + drift)


def text_cosine(corpus: EncodedCorpus, old_terms: np.ndarray, new_terms: np.ndarray) -> float:
    """The median cosine between the two embeddings of some of the corpus's texts, given each id's terms [ids, dim]."""
    spans = np.random.default_rng(0).permutation(corpus.training_spans)[:SAMPLE_SPANS]
    ids = corpus.read(spans)
    is_word = ids != END
    _, text_starts = np.unique(np.cumsum(~is_word)[is_word], return_index=True)
    old, new = (np.add.reduceat(terms[ids[is_word]], text_starts) for terms in (old_terms, new_terms))
    return median_cosine(old, new)
