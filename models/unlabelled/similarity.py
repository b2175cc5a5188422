"""Texts as unit vectors, whose dot products say how alike they are within one collection."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import sparse

from ...config.sections.text import TextSettings
from ...transforms.ngrams import longest_ngrams, ngram_features
from ...transforms.text_batch import TextBatch

MIDDLE_LAYER_WEIGHT = 0.5
"""The first half of an encoding follows a text's wording, and the second its meaning."""
NGRAM_WIDTH = 2048
READ_CHARACTERS, TEXTS_PER_CALL = 2000, 512
SIMILARITIES_AT_ONCE = 1 << 23


def text_vectors(texts: Sequence[str], encodings: np.ndarray | None) -> np.ndarray:
    """float32 [texts, width]: from the texts' encodings [texts, width] if a model gave any, or else their n-grams."""
    return ngram_vectors(texts) if encodings is None else encoding_vectors(encodings)


def encoding_vectors(encodings: np.ndarray) -> np.ndarray:
    """An encoder's vectors all point nearly the same way, until they are standardised."""
    vectors = encodings.astype(np.float32)
    deviation = vectors.std(axis=0)
    vectors -= vectors.mean(axis=0)
    vectors /= np.maximum(deviation, np.median(deviation) / 10 + 1e-6)
    vectors[:, : vectors.shape[1] // 2] *= MIDDLE_LAYER_WEIGHT
    return to_unit_length(vectors)


def ngram_vectors(texts: Sequence[str]) -> np.ndarray:
    """TF-IDF of character n-grams, or for long texts of words, folded into a fixed width with random signs."""
    starts = [text[:READ_CHARACTERS] for text in texts]
    kinds = longest_ngrams(TextSettings(), float(np.median([len(start) for start in starts])))
    kind = "char_ngrams" if "char_ngrams" in kinds else "word_ngrams"
    pieces = [
        ngram_features(TextBatch(tf.constant(starts[at : at + TEXTS_PER_CALL]), lowercase=True), {kind: kinds[kind]})
        for at in range(0, len(starts), TEXTS_PER_CALL)
    ]
    all_hashes = np.concatenate([piece[kind].values.numpy().astype(np.int32) for piece in pieces])
    offsets = np.append(0, np.concatenate([piece[kind].row_lengths() for piece in pieces]).cumsum())
    hashes, places, holders = np.unique(all_hashes, return_inverse=True, return_counts=True)
    weights = np.log((len(texts) + 1) / holders) * (holders > 1)  # an n-gram of one text makes it like no other
    signs = np.where(hashes // NGRAM_WIDTH % 2, 1, -1)
    cells = (weights * signs).astype(np.float32)[places], all_hashes % NGRAM_WIDTH, offsets
    return to_unit_length(sparse.csr_array(cells, (len(texts), NGRAM_WIDTH)).toarray())


def to_unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale each of the vectors [rows, width] in place. One of zeros stays so."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-9
    return vectors


def nearest(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's `count` nearest, itself among them, as row numbers and similarities [rows, count], best first."""
    count, step = min(count, len(vectors)), max(1, SIMILARITIES_AT_ONCE // len(vectors))
    rows, similarities = [], []
    for start in range(0, len(vectors), step):
        to_all = vectors[start : start + step] @ vectors.T  # [step, rows]
        best = np.argpartition(to_all, -count, axis=1)[:, -count:]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(to_all, best, axis=1)), axis=1)
        rows.append(best)
        similarities.append(np.take_along_axis(to_all, best, axis=1))
    return np.concatenate(rows), np.concatenate(similarities)
