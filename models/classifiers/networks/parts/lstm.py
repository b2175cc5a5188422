"""A bidirectional LSTM on TensorFlow's kernel that runs a whole sequence as one op. Time is the first axis."""

import keras
import numpy as np
import tensorflow as tf

FORWARD, BACKWARD = range(2)
GATES = ("input", "cell", "forget", "output")
"""In the order of the kernel's columns."""


class BiLSTM(keras.layers.Layer):
    """Vectors [time, batch, dim] and lengths [batch] to states [time, batch, 2 × units].

    Padding comes last in both directions, so it needs no mask: it reaches no state of a real token.
    """

    def __init__(self, units: int, name: str) -> None:
        super().__init__(name=name)
        self.units = units

    def build(self, vectors_shape: tuple[int, ...]) -> None:
        dim, columns = vectors_shape[-1], len(GATES) * self.units

        def initial_kernel(*_: object, **__: object) -> tf.Tensor:
            """Keras's two kernels, one above the other: [dim + units, columns]."""
            on_inputs = keras.initializers.GlorotUniform()((dim, columns))
            on_state = keras.initializers.Orthogonal()((self.units, columns))
            return tf.concat([on_inputs, on_state], axis=0)

        open_forget_gate = keras.initializers.Constant(np.repeat([float(g == "forget") for g in GATES], self.units))
        directions = ("forward", "backward")
        shape = (dim + self.units, columns)
        self.kernels = [self.add_weight(shape, initial_kernel, name=f"{name}_kernel") for name in directions]
        self.biases = [self.add_weight((columns,), open_forget_gate, name=f"{name}_bias") for name in directions]

    def call(self, vectors: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        def reverse(sequences: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(sequences, lengths, seq_axis=0, batch_axis=1)

        forward = self._states(vectors, FORWARD)
        backward = reverse(self._states(reverse(vectors), BACKWARD))
        return tf.concat([forward, backward], axis=2)

    def _states(self, vectors: tf.Tensor, direction: int) -> tf.Tensor:
        """One direction's output at each time: [time, batch, units]."""
        first_state = tf.zeros([tf.shape(vectors)[1], self.units])
        no_peephole = tf.zeros([self.units])
        # Not BlockLSTMV2, whose registered gradient mixes up the gates.
        return tf.raw_ops.BlockLSTM(
            forget_bias=0,
            cell_clip=-1,
            seq_len_max=tf.shape(vectors, tf.int64)[0],
            x=vectors,
            cs_prev=first_state,
            h_prev=first_state,
            w=self.kernels[direction].value,
            b=self.biases[direction].value,
            wci=no_peephole,
            wcf=no_peephole,
            wco=no_peephole,
        ).h

    def compute_output_shape(self, vectors_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*vectors_shape[:2], 2 * self.units)


class PoolStates(keras.layers.Layer):
    """States [time, batch, 2 × units] to [batch, 2 × units]: each direction's final state, or the maximum over time.

    An empty text gives zeros.
    """

    def __init__(self, pooling: str) -> None:
        super().__init__(name="pooled")
        self.pooling = pooling

    def call(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        pooled = self._maxima(states, lengths) if self.pooling == "max" else self._final_states(states, lengths)
        return pooled * tf.cast(lengths > 0, tf.float32)[:, None]

    def _maxima(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        times = tf.range(tf.shape(states)[0])[:, None]
        is_padding = tf.cast(times >= lengths, tf.float32)  # [time, batch]
        return tf.reduce_max(states - 2 * is_padding[:, :, None], axis=0)  # states lie within ±1

    def _final_states(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """The forward direction ends at a text's last token, and the backward one at its first."""
        last_tokens = tf.stack([tf.maximum(lengths - 1, 0), tf.range(tf.size(lengths))], axis=1)  # [batch, 2]
        units = states.shape[-1] // 2
        return tf.concat([tf.gather_nd(states, last_tokens)[:, :units], states[0, :, units:]], axis=1)
