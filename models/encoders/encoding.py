"""From a text's token ids to its encoding: the one vector that a classifier's head reads."""

from typing import NamedTuple, Self

import tensorflow as tf

from ..length_groups import in_length_groups
from .architecture import Architecture
from .transformer import Transformer
from .weights import TOKENS

ENCODING = "encoding"
"""The name of the feature."""

GROUP_TOKENS = 512
"""On a CPU, more tokens in one call are no faster, and would need more padding."""
GROUP_TOKENS_ON_A_GPU = 16384


class TokenVectors(NamedTuple):
    """A batch of texts as dense tensors."""

    vectors: tf.Tensor
    """[batch, time, width]."""
    is_token: tf.Tensor
    """[batch, time]: 1, or 0 for padding."""

    @classmethod
    def of(cls, ids: tf.RaggedTensor, table: tf.Tensor | tf.Variable) -> Self:
        """Look up ids [batch, None] in the encoder's table [tokens, width]."""
        padded = ids.to_tensor()
        return cls(tf.gather(table, padded), tf.sequence_mask(ids.row_lengths(), tf.shape(padded)[1], tf.float32))

    def with_hidden_tokens(self, share: float, seed: tf.Tensor) -> Self:
        """Mask a random share of the tokens as if they were padding, but never a text's first: none is left empty."""
        is_kept = tf.random.stateless_uniform(tf.shape(self.is_token), seed) >= share  # [batch, time]
        is_first = tf.range(tf.shape(self.is_token)[1]) == 0  # [time]
        return self._replace(is_token=self.is_token * tf.cast(is_kept | is_first, tf.float32))


def encoding_width(architecture: Architecture) -> int:
    return 2 * architecture.width


def encode_padded(transformer: Transformer, batch: TokenVectors) -> tf.Tensor:
    """The mean over the tokens of two layers, side by side: [batch, 2 * width].

    The second half is the usual sentence embedding, from the last layer. The first is from two thirds of the way up,
    where the states still hold what the encoder's own training has taught the last layers to drop.
    """
    outputs = transformer.layer_outputs(batch.vectors, batch.is_token)
    shares = batch.is_token / tf.reduce_sum(batch.is_token, axis=1, keepdims=True)  # [batch, time]
    by_text = [tf.shape(shares)[0], tf.shape(shares)[1], transformer.architecture.width]
    means = [
        tf.reduce_sum(tf.reshape(tf.cast(states, tf.float32), by_text) * shares[:, :, None], axis=1)
        for states in (outputs[max(len(outputs) * 2 // 3, 1) - 1], outputs[-1])
    ]
    return tf.concat(means, axis=1)


def encode(transformer: Transformer, ids: tf.RaggedTensor, group_tokens: int = GROUP_TOKENS) -> tf.Tensor:
    """Encodings [batch, 2 * width] for any number of texts' ids [batch, None]."""

    def encode_group(group: tf.RaggedTensor) -> tf.Tensor:
        return encode_padded(transformer, TokenVectors.of(group, transformer.weights[TOKENS]))

    return in_length_groups(encode_group, ids, encoding_width(transformer.architecture), group_tokens)
