"""Stacked bidirectional LSTMs."""

import keras
import numpy as np
import tensorflow as tf

from ..blueprint import Blueprint, Recipe

RECIPE = Recipe(epochs=30, patience=4, learning_rate=4e-3, dropout=0.3, embedding_dim=32, with_vectors="static")


class BiLSTM(keras.layers.Layer):
    """[time, batch, dim] to [time, batch, 2 × units], on TensorFlow's kernel that runs a whole sequence as one op.

    Padding comes last in both directions, so it needs no mask: it reaches no state of a real token.
    """

    def __init__(self, units: int, name: str) -> None:
        super().__init__(name=name)
        self.units = units

    def build(self, vectors_shape: tuple[int, ...]) -> None:
        def kernel(*_: object, **__: object) -> tf.Tensor:
            inputs = keras.initializers.GlorotUniform()((vectors_shape[-1], 4 * self.units))
            return tf.concat([inputs, keras.initializers.Orthogonal()((self.units, 4 * self.units))], 0)

        open_forget_gate = keras.initializers.Constant(np.repeat([0.0, 0.0, 1.0, 0.0], self.units))
        size, names = vectors_shape[-1] + self.units, ("forward", "backward")
        self.kernels = [self.add_weight((size, 4 * self.units), kernel, name=f"{name}_kernel") for name in names]
        self.biases = [self.add_weight((4 * self.units,), open_forget_gate, name=f"{name}_bias") for name in names]

    def call(self, vectors: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        backward = self._run(tf.reverse_sequence(vectors, lengths, 0, 1), 1)
        return tf.concat([self._run(vectors, 0), tf.reverse_sequence(backward, lengths, 0, 1)], 2)

    def _run(self, vectors: tf.Tensor, direction: int) -> tf.Tensor:
        start, unused = tf.zeros([tf.shape(vectors)[1], self.units]), tf.zeros([self.units])
        # Not BlockLSTMV2, whose registered gradient mixes up the gates. Here they are input, cell, forget, output.
        return tf.raw_ops.BlockLSTM(
            forget_bias=0,
            cell_clip=-1,
            seq_len_max=tf.shape(vectors, tf.int64)[0],
            x=vectors,
            cs_prev=start,
            h_prev=start,
            w=self.kernels[direction].value,
            b=self.biases[direction].value,
            **dict.fromkeys(("wci", "wcf", "wco"), unused),
        ).h

    def compute_output_shape(self, vectors_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*vectors_shape[:2], 2 * self.units)


class Summary(keras.layers.Layer):
    """[time, batch, 2 × units] to [batch, 2 × units]: each direction's final state, or the maximum over time."""

    def __init__(self, pooling: str) -> None:
        super().__init__(name="summary")
        self.pooling = pooling

    def call(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        if self.pooling == "max":
            padding = tf.cast(tf.range(tf.shape(states)[0])[:, None] >= lengths, tf.float32)
            summary = tf.reduce_max(states - 2 * padding[:, :, None], 0)  # states lie within ±1
        else:
            last = tf.gather_nd(states, tf.stack([tf.maximum(lengths - 1, 0), tf.range(tf.size(lengths))], 1))
            units = states.shape[-1] // 2
            summary = tf.concat([last[:, :units], states[0, :, units:]], 1)
        return summary * tf.cast(lengths > 0, tf.float32)[:, None]


def build(blueprint: Blueprint) -> keras.Model:
    ids, settings, recipe = blueprint.ids(), blueprint.settings, blueprint.recipe
    lengths = keras.ops.count_nonzero(ids, 1)
    states = blueprint.embedding()(keras.ops.transpose(ids))
    for depth, units in enumerate(settings.lstm_layers):
        states = BiLSTM(units, f"lstm_{depth + 1}")(
            keras.layers.Dropout(recipe.dropout)(states) if depth else states, lengths
        )
    summary = Summary(settings.lstm_pooling)(states, lengths)
    return keras.Model(ids, blueprint.output()(keras.layers.Dropout(recipe.dropout)(summary)))
