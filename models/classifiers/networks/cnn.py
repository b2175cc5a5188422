"""Kim's convolutional network (2014): filters of several widths, and each one's maximum over time."""

import keras
import tensorflow as tf

from ..blueprint import Blueprint, Recipe
from .layers import TokenEmbedding

RECIPE = Recipe(embedding_dim=128)
FAR = 1e30


class MaxOverTime(keras.layers.Layer):
    """Ids [batch, time] to [batch, widths × filters]: an embedding, Conv1D, ReLU and global max pooling in one.

    A filter's response is a sum of one term for each token of its window. So the terms are worked out once for each
    distinct token of the batch, and the gradient visits only each filter's best window.
    """

    def __init__(self, embedding: TokenEmbedding, widths: list[int], filters: int) -> None:
        super().__init__(name="max_over_time")
        self.embedding, self.widths, self.filters = embedding, widths, filters
        self.kernels = [
            self.add_weight(
                shape=(embedding.width, width * filters), initializer="glorot_uniform", name=f"width_{width}"
            )
            for width in widths
        ]
        self.bias = self.add_weight(shape=(len(widths) * filters,), initializer="zeros", name="bias")
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        # Every text then has a window of padding alone, so more padding cannot change its maximum.
        widest = max(self.widths)
        ids = tf.pad(ids, [[0, 0], [widest - 1, widest]])
        tokens, places = tf.unique(tf.reshape(ids, [-1]))
        vectors, places = self.embedding(tokens, training=training), tf.reshape(places, tf.shape(ids))
        maxima = [
            self._maxima(tf.reshape(vectors @ kernel.value, [-1, self.filters]), places, width, training)
            for width, kernel in zip(self.widths, self.kernels, strict=True)
        ]
        return tf.nn.relu(tf.concat(maxima, 1) + self.bias)

    def _maxima(self, terms: tf.Tensor, places: tf.Tensor, width: int, training: bool) -> tf.Tensor:
        """`terms` is [distinct tokens × width, filters]."""
        batch, time = tf.shape(places)[0], tf.shape(places)[1] - width + 1
        windows = tf.gather(places, tf.range(time)[:, None] + tf.range(width), axis=1) * width + tf.range(width)
        window = tf.reshape(tf.tile(tf.range(batch * time)[:, None], [1, width]), [-1])
        text = tf.reshape(tf.tile(tf.range(batch)[:, None], [1, time]), [-1])
        responses = tf.sparse.segment_sum(tf.stop_gradient(terms), tf.reshape(windows, [-1]), window)
        maxima = tf.math.segment_max(responses, text)
        if not training:
            return maxima
        # An argmax at a third of tf.argmax's cost: every position short of the maximum falls far below zero.
        positions = tf.tile(tf.cast(tf.range(time), tf.float32), [batch])[:, None]
        winners = tf.math.segment_max((responses - tf.gather(maxima, text)) * FAR + positions, text)
        best = tf.gather(windows, tf.clip_by_value(tf.cast(winners, tf.int32), 0, time - 1), batch_dims=1)
        return tf.reduce_sum(
            tf.gather(tf.reshape(terms, [-1]), best * self.filters + tf.range(self.filters)[:, None]), 2
        )

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape[0], len(self.widths) * self.filters


def build(blueprint: Blueprint) -> keras.Model:
    settings, ids = blueprint.settings, blueprint.ids()
    features = MaxOverTime(blueprint.embedding(), settings.widths, settings.filters)(ids)
    return keras.Model(
        ids, blueprint.output(settings.max_norm)(keras.layers.Dropout(blueprint.recipe.dropout)(features))
    )
