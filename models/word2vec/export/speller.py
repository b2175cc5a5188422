"""Vectors from spellings in TensorFlow ops, for the exports of both embeddings and classifiers.

`formats.vectors.subwords` does the same in NumPy, for the queries that load no TensorFlow. A test holds them equal.
"""

import numpy as np
import tensorflow as tf

from ....formats.vectors.subwords import NGRAM_LENGTHS, WORD_END, WORD_START, Subwords
from ....transforms.counting.tally import HASHES
from ....transforms.ngrams import row_of_each_value
from .variables import later, sum_rows

LARGEST_INT16 = 2**15 - 1


class Speller(tf.Module):
    """Words [n] to vectors [n, dim]. It can be traced before `fill` gives it the subwords."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        with tf.device("/cpu:0"):  # beside the string ops
            self.hashes = later([None], tf.int64)  # of the n-grams, in order, after one that none has
            self.matrix = later([None, dim], tf.int16)  # a row for each hash. With float16, oneDNN would log an error
            self.offset, self.scale = later([dim]), later([])

    def fill(self, subwords: Subwords, offset: np.ndarray, scale: float) -> None:
        """From now on, a word gets `offset [dim] + scale * the direction of its n-grams`."""
        hashes = _hashes(tf.constant(subwords.ngrams, tf.string)).numpy()
        order = np.argsort(hashes)
        self.hashes.assign(np.append(-1, hashes[order]))
        matrix = np.pad(subwords.matrix[order], [(1, 0), (0, 0)]).astype(np.float32)
        matrix *= LARGEST_INT16 / (float(np.abs(matrix).max()) or 1)  # only directions count
        self.matrix.assign(matrix.round().astype(np.int16))
        self.offset.assign(offset)
        self.scale.assign(scale)

    def __call__(self, words: tf.Tensor) -> tf.Tensor:
        marked = tf.strings.join([WORD_START, tf.strings.lower(words, encoding="utf-8"), WORD_END])
        ngrams = tf.strings.ngrams(tf.strings.unicode_split(marked, "UTF-8"), NGRAM_LENGTHS, separator="")
        hashes = _hashes(ngrams.values)
        known = self.hashes.value()  # once a variable is gathered from, every plain read copies all of it
        nearest = tf.searchsorted(known, hashes, side="right") - 1
        rows, places = tf.unique(tf.where(tf.gather(known, nearest) == hashes, nearest, 0))
        vectors = tf.cast(tf.gather(self.matrix, rows), tf.float32)  # [distinct n-grams, dim]
        sums = sum_rows(vectors, places, row_of_each_value(ngrams), tf.size(words))
        return self.offset + self.scale * tf.math.l2_normalize(sums, axis=1)


def _hashes(ngrams: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(ngrams, HASHES)
