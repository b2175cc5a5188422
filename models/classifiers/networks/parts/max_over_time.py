"""An embedding, Conv1D, ReLU and global max pooling in one layer, several times faster than the four apart."""

import keras
import tensorflow as tf

from .embedding import TokenEmbedding

HUGE = 1e30


class MaxOverTime(keras.layers.Layer):
    """Ids [batch, time] to each filter's strongest response [batch, widths × filters].

    A filter's response is a sum of one term for each token of its window. So the terms are worked out once for each
    distinct token of the batch, and the gradient visits only each filter's best window.
    """

    def __init__(self, embedding: TokenEmbedding, widths: list[int], filters: int) -> None:
        super().__init__(name="max_over_time")
        self.embedding, self.widths, self.filters = embedding, widths, filters
        self.kernels = [
            self.add_weight((embedding.width, width * filters), "glorot_uniform", name=f"width_{width}")
            for width in widths
        ]
        self.bias = self.add_weight((len(widths) * filters,), "zeros", name="bias")
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        # Every text then has a window of padding alone, so more padding cannot change its maximum.
        widest = max(self.widths)
        ids = tf.pad(ids, [[0, 0], [widest - 1, widest]])
        distinct_ids, places = tf.unique(tf.reshape(ids, [-1]))
        places = tf.reshape(places, tf.shape(ids))  # [batch, time]: which distinct token stands there
        vectors = self.embedding(distinct_ids, training=training)  # [distinct, dim]
        maxima = []
        for width, kernel in zip(self.widths, self.kernels, strict=True):
            terms = tf.reshape(vectors @ kernel.value, [-1, self.filters])  # [distinct × width, filters]
            spare = widest - width  # a narrower filter needs less of the padding
            window_terms = _window_terms(places[:, spare : tf.shape(places)[1] - spare], width)
            maxima.append(self._maxima(terms, window_terms, training))
        return tf.nn.relu(tf.concat(maxima, axis=1) + self.bias)

    def _maxima(self, terms: tf.Tensor, window_terms: tf.Tensor, training: bool) -> tf.Tensor:
        """The best window's response [batch, filters]. `window_terms` [batch, windows, width] are rows of `terms`."""
        batch, windows, width = tf.unstack(tf.shape(window_terms))
        window_of_term = _each_repeated(batch * windows, width)
        text_of_window = _each_repeated(batch, windows)
        responses = tf.sparse.segment_sum(  # [batch × windows, filters]
            tf.stop_gradient(terms), tf.reshape(window_terms, [-1]), window_of_term
        )
        maxima = tf.math.segment_max(responses, text_of_window)
        if not training:
            return maxima

        # An argmax at a third of tf.argmax's cost: every window short of the maximum falls far below zero.
        shortfalls = responses - tf.gather(maxima, text_of_window)
        positions = tf.tile(tf.cast(tf.range(windows), tf.float32), [batch])[:, None]
        best_windows = tf.math.segment_max(shortfalls * HUGE + positions, text_of_window)  # [batch, filters]
        best_windows = tf.clip_by_value(tf.cast(best_windows, tf.int32), 0, windows - 1)

        # The same maxima again, summed from the best windows' terms alone, for the gradient to follow.
        best_terms = tf.gather(window_terms, best_windows, batch_dims=1)  # [batch, filters, width]
        cells = best_terms * self.filters + tf.range(self.filters)[:, None]
        return tf.reduce_sum(tf.gather(tf.reshape(terms, [-1]), cells), axis=2)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape[0], len(self.widths) * self.filters


def _window_terms(places: tf.Tensor, width: int) -> tf.Tensor:
    """For each window [batch, windows, width], the term of each of its tokens at its offset in the window."""
    starts, offsets = tf.range(tf.shape(places)[1] - width + 1), tf.range(width)
    tokens = tf.gather(places, starts[:, None] + offsets, axis=1)
    return tokens * width + offsets


def _each_repeated(count: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
    """0, 0, 1, 1, 2, 2 for a count of 3 and 2 times."""
    return tf.reshape(tf.tile(tf.range(count)[:, None], [1, times]), [-1])
