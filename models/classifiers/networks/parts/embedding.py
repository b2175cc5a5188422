"""Embedding layers whose gradient names only the rows that a batch has used."""

import keras
import numpy as np
import tensorflow as tf

from ....mirrored import gather_rows


class EmbeddingTable(keras.layers.Layer):
    """Row numbers [...] to those rows of a matrix [..., width]."""

    def __init__(self, initial: np.ndarray, trainable: bool = True, name: str | None = None) -> None:
        super().__init__(trainable=trainable, name=name)
        self.width = initial.shape[1]
        self.table = self.add_weight(
            shape=initial.shape, initializer=lambda *_, **__: tf.constant(initial), trainable=trainable, name="table"
        )
        self.built = True

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        table = self.table.value  # in a small export, a tensor stands in for the variable
        return tf.gather(table, rows) if isinstance(table, tf.Tensor) else gather_rows(table, rows)


class TokenEmbedding(keras.layers.Layer):
    """Ids [...] to vectors [..., width], with the channels side by side. Padding, id 0, is always zero."""

    def __init__(self, channels: list[EmbeddingTable], dropout: float = 0) -> None:
        super().__init__(name="embedding")
        self.channels = channels
        self.dropout = keras.layers.Dropout(dropout)
        self.width = sum(channel.width for channel in channels)
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = tf.concat([channel(ids) for channel in self.channels], axis=-1)
        is_token = tf.cast(ids > 0, tf.float32)[..., None]
        return self.dropout(vectors, training=training) * is_token

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*shape, self.width)
