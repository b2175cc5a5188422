"""The layers that several classifiers share."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


def read_rows(matrix: tf.Variable, rows: tf.Tensor) -> tf.Tensor:
    """tf.gather would first read, and so copy, all of a mirrored variable."""
    return tf.raw_ops.ResourceGather(resource=matrix.handle, indices=rows, dtype=tf.float32)


class Table(keras.layers.Layer):
    """Rows of a matrix by number."""

    def __init__(self, initial: np.ndarray, **options: Any) -> None:
        super().__init__(**options)
        self.width = initial.shape[1]
        self.table = self.add_weight(
            shape=initial.shape,
            initializer=lambda *_, **__: tf.constant(initial),
            trainable=self.trainable,
            name="table",
        )
        self.built = True

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        return read_rows(self.table.value, rows)


class TokenEmbedding(keras.layers.Layer):
    """Ids [...] to vectors [..., width], one channel after another. Padding, id 0, is always zero."""

    def __init__(self, channels: list[Table], dropout: float = 0) -> None:
        super().__init__(name="embedding")
        self.channels, self.dropout = channels, keras.layers.Dropout(dropout)
        self.width = sum(channel.width for channel in channels)
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = tf.concat([channel(ids) for channel in self.channels], -1)
        return self.dropout(vectors, training=training) * tf.cast(ids > 0, tf.float32)[..., None]

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*shape, self.width)
