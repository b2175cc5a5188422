"""A batch's n-grams as dense tensors, which the host makes and a replica turns into logits."""

from collections.abc import Callable
from typing import NamedTuple, Self

import tensorflow as tf

from .....transforms.ngrams import row_of_each_value
from .embedding import EmbeddingTable


class Bag(NamedTuple):
    """N-grams that have a parameter for every label."""

    rows: tf.Tensor
    """[distinct]: the kernel's rows that the batch uses."""
    factors: tf.Tensor
    """[distinct, 1]."""
    places: tf.Tensor
    """[n-grams]: where each n-gram of each text is in `rows`."""
    texts: tf.Tensor
    """[n-grams]: the text that holds it, in rising order."""
    text_scales: tf.Tensor
    """[batch, 1]: what brings each text's bag to its norm."""

    @classmethod
    def of(cls, rows: tf.Tensor, texts: tf.Tensor, text_scales: tf.Tensor, factors: tf.Tensor) -> Self:
        """From each n-gram's row and text, both [n-grams], and the factors of all the kernel's rows."""
        distinct, places = tf.unique(rows)
        return cls(distinct, tf.gather(factors, distinct)[:, None], places, texts, text_scales)

    def logits(self, kernel: EmbeddingTable, outputs: int) -> tf.Tensor:
        """[batch, outputs], from a kernel [n-grams, outputs]."""
        terms = kernel(self.rows) * self.factors  # [distinct, outputs]
        sums = tf.sparse.segment_sum(terms, self.places, self.texts, num_segments=tf.shape(self.text_scales)[0])
        return sums * self.text_scales


class Votes(NamedTuple):
    """N-grams that have parameters for only some labels. Each such parameter is a row of the kernel."""

    rows: tf.Tensor
    """[distinct]: the kernel's rows that the batch uses."""
    factors: tf.Tensor
    """[distinct]."""
    places: tf.Tensor
    """[votes]: where each vote of each text is in `rows`."""
    targets: tf.Tensor
    """[votes]: the place that it adds to in the flattened logits."""
    text_scales: tf.Tensor
    """[batch, 1]."""

    @classmethod
    def of(cls, bag: Bag, first_rows: tf.Tensor, labels: tf.Tensor, outputs: int) -> Self:
        """Put each n-gram's votes in its place. The bag's `rows` number the n-grams.

        `first_rows` [n-grams + 1] has where each one's votes start in the kernel, and `labels` has each vote's label.
        """
        rows = _ranges(tf.gather(first_rows, bag.rows), tf.gather(first_rows, bag.rows + 1))  # [distinct n-grams, None]
        starts = tf.cast(rows.row_splits, tf.int32)
        places = _ranges(tf.gather(starts, bag.places), tf.gather(starts, bag.places + 1))  # [n-grams, None]
        text_starts = tf.gather(tf.cast(bag.texts, tf.int32) * outputs, row_of_each_value(places))
        targets = text_starts + tf.gather(tf.gather(labels, rows.values), places.values)
        factors = tf.gather(bag.factors[:, 0], row_of_each_value(rows))
        return cls(rows.values, factors, places.values, targets, bag.text_scales)

    def logits(self, kernel: Callable[[tf.Tensor], tf.Tensor], outputs: int) -> tf.Tensor:
        """[batch, outputs], from what gathers the rows of a kernel [votes, 1]."""
        terms = tf.reshape(kernel(self.rows), [-1]) * self.factors  # [distinct]
        size = tf.shape(self.text_scales)[0] * outputs
        sums = tf.math.unsorted_segment_sum(tf.gather(terms, self.places), self.targets, size)
        return tf.reshape(sums, [-1, outputs]) * self.text_scales


def _ranges(starts: tf.Tensor, ends: tf.Tensor) -> tf.RaggedTensor:
    """The same as `tf.ragged.range`, with fewer ops around it."""
    splits, values = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=1)
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)
