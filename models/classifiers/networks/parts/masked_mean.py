"""The mean over a text's tokens, leaving out its padding."""

import keras
import tensorflow as tf


class MaskedMean(keras.layers.Layer):
    """Vectors [batch, time, dim], which are zero at padding, to [batch, dim]. An empty text gives zeros."""

    def call(self, vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        lengths = tf.reduce_sum(tf.cast(ids > 0, tf.float32), axis=1, keepdims=True)  # [batch, 1]
        return tf.reduce_sum(vectors, axis=1) / tf.maximum(lengths, 1)
