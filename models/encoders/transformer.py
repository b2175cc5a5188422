"""The encoder itself, in plain TensorFlow ops, which TF Serving links and oneDNN fuses."""

from collections.abc import Container, Mapping
from typing import Self

import tensorflow as tf

from .architecture import Architecture
from .weights import Weights

MASKED = -1e9
"""Added to the attention score of a padded position."""

ACTIVATIONS = {"gelu": tf.nn.gelu, "gelu_tanh": lambda inputs: tf.nn.gelu(inputs, approximate=True), "relu": tf.nn.relu}


class Transformer:
    """Runs a checkpoint's layers. It has no dropout, whose random numbers are slow to draw on a CPU."""

    def __init__(
        self,
        architecture: Architecture,
        weights: Mapping[str, tf.Variable],
        dtype: tf.DType = tf.float32,
        trained_layers: Container[int] = (),
    ) -> None:
        """`weights` are named as `read_weights` names them. Layers compute in `dtype`, whatever the weights' type."""
        self.architecture, self.weights, self.dtype, self.trained_layers = architecture, weights, dtype, trained_layers

    @classmethod
    def frozen(cls, architecture: Architecture, weights: Weights, dtype: tf.DType = tf.float32) -> Self:
        """A transformer that only predicts. It takes the arrays out of `weights`, so that none is held twice."""
        variables = {}
        for name in list(weights):
            is_dense = name[0].isdigit() and "norm" not in name
            variables[name] = tf.Variable(
                tf.cast(weights.pop(name), dtype if is_dense else tf.float32), trainable=False
            )
        return cls(architecture, variables, dtype)

    def layer_outputs(self, tokens: tf.Tensor, is_token: tf.Tensor) -> list[tf.Tensor]:
        """Each layer's states [batch * time, width], from vectors [batch, time, width] and a mask [batch, time]."""
        positions = tf.gather(self.weights["positions"], tf.range(tf.shape(tokens)[1]))
        states = self._normalize("input_norm", tf.reshape(tokens + positions, [-1, self.architecture.width]))
        padding = tf.cast((1 - is_token) * MASKED, self.dtype)[:, None, None, :]
        outputs = []
        for layer in range(self.architecture.layers):
            attended = self._dense(f"{layer}.mix", self._attend(layer, states, padding))
            states = self._normalize(f"{layer}.attention_norm", states + attended)
            inner = self._activate(layer, self._dense(f"{layer}.expand", states))
            states = self._normalize(f"{layer}.output_norm", states + self._dense(f"{layer}.contract", inner))
            outputs.append(states)
        return outputs

    def _attend(self, layer: int, states: tf.Tensor, padding: tf.Tensor) -> tf.Tensor:
        """Self-attention over states [batch * time, width], given the scores to add: [batch, 1, 1, time]."""
        width, heads = self.architecture.width, self.architecture.heads
        by_head = [tf.shape(padding)[0], tf.shape(padding)[3], heads, width // heads]
        query, key, value = (
            tf.transpose(tf.reshape(self._dense(f"{layer}.{part}", states), by_head), [0, 2, 1, 3])
            for part in ("query", "key", "value")
        )  # each [batch, heads, time, head width]
        scores = tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5 + padding
        mixed = tf.matmul(tf.nn.softmax(scores), value)
        return tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, width])

    def _activate(self, layer: int, inputs: tf.Tensor) -> tf.Tensor:
        activation = ACTIVATIONS[self.architecture.activation]
        if layer not in self.trained_layers:  # oneDNN does it within the matrix product
            return activation(inputs)
        # A gradient needs the inputs, so this is a step of its own. In bfloat16 a CPU takes three times as long for it.
        return tf.cast(activation(tf.cast(inputs, tf.float32)), self.dtype)

    def _dense(self, name: str, inputs: tf.Tensor) -> tf.Tensor:
        kernel, bias = (tf.cast(self.weights[f"{name}.{part}"], self.dtype) for part in ("kernel", "bias"))
        return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)

    def _normalize(self, name: str, inputs: tf.Tensor) -> tf.Tensor:
        """Layer normalisation of [tokens, width]. It is always in float32, as its sums need the digits."""
        inputs = tf.cast(inputs, tf.float32)
        centred = inputs - tf.reduce_mean(inputs, axis=1, keepdims=True)
        variances = tf.reduce_mean(centred * centred, axis=1, keepdims=True)
        standard = centred * tf.math.rsqrt(variances + self.architecture.epsilon)
        scaled = tf.nn.bias_add(standard * self.weights[f"{name}.kernel"], self.weights[f"{name}.bias"])
        return tf.cast(scaled, self.dtype)
