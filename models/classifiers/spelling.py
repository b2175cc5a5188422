"""Gives a word that has no row in a network's embedding, such as a typo, the vector of its spelling.

The host works out those vectors for each batch, and numbers them on from the table's last row. A model still takes only
ids, so the vectors reach its embedding beside it, in `_SPELT`.
"""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

import keras
import tensorflow as tf

from ...transforms.spellings import SPELLINGS, decode_spellings
from ...transforms.tokenizer import FIRST_UNKNOWN
from .network import Features, Network, SequenceNetwork
from .networks.parts.embedding import EmbeddingTable

_SPELT: ContextVar[tf.Tensor | None] = ContextVar("spelt", default=None)
"""The vectors [words, width] of the batch that is going through a model. Each replica's thread has its own."""


class SpellingTable(EmbeddingTable):
    """A table that goes on, past its last row, with the batch's vectors from spellings. Those are never trained."""

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        if (spelt := _SPELT.get()) is None:
            return super().call(rows)
        size = self.table.shape[0]
        is_spelt = rows >= size
        after_zeros = tf.pad(spelt, [[1, 0], [0, 0]])  # so that there is a row to gather when no word is spelt
        from_spelling = tf.gather(after_zeros, tf.maximum(rows - size + 1, 0))
        return tf.where(is_spelt[..., None], from_spelling, super().call(tf.where(is_spelt, 0, rows)))


class SpellingNetwork(Network):
    """Wraps a network whose tables are all SpellingTables."""

    pads = True

    def __init__(self, inner: SequenceNetwork) -> None:
        self.inner, self.model, self.tables = inner, inner.model, inner.tables
        self.features = [*inner.features, SPELLINGS]
        self.lookups = [*inner.lookups, inner.token_rows.speller]

    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        """Rows [batch, time], and the vectors [words, width] of those past the table's end."""
        features, spelt = self._spell(features)
        return self.inner.inputs(features, seed), spelt

    def logits(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool) -> tf.Tensor:
        rows, spelt = inputs
        with _tables_extended_by(spelt):
            return self.inner.logits(rows, training)

    def predict(self, features: Features) -> tf.Tensor:
        features, spelt = self._spell(features)
        with _tables_extended_by(spelt):
            return self.inner.predict(features)

    def activations(self, features: Features) -> dict[str, tf.Tensor]:
        return self.inner.activations(features)  # the sample is cut short, so its spellings no longer match its ids

    def _spell(self, features: Features) -> tuple[Features, tf.Tensor]:
        """The ids with a new one for each distinct word that has no row, and those words' vectors [words, width]."""
        token_rows = self.inner.token_rows
        ids = features[token_rows.feature]
        unknown = tf.where(ids.values >= FIRST_UNKNOWN)  # [unknown, 1]: the places of the words that have a spelling
        rows = token_rows.unknown_rows.lookup(tf.gather_nd(ids.values, unknown))
        rowless = tf.where(rows == token_rows.unknown_rows.default_value)[:, 0]  # the others are extra words
        words, numbers = tf.unique(tf.gather(decode_spellings(features[SPELLINGS]), rowless), tf.int64)
        new_ids = tf.tensor_scatter_nd_update(ids.values, tf.gather(unknown, rowless), token_rows.size + numbers)
        return {token_rows.feature: ids.with_values(new_ids)}, token_rows.spelt_vectors(words)


def with_spelling(network: SequenceNetwork, handed_out: Sequence[keras.Variable]) -> Network:
    """The network, wrapped if the vectors have subwords and all its tables are those that its blueprint handed out."""
    has_own_tables = not handed_out or len(network.tables) > len(handed_out)
    return network if has_own_tables or not network.token_rows.speller else SpellingNetwork(network)


@contextlib.contextmanager
def _tables_extended_by(spelt: tf.Tensor) -> Iterator[None]:
    token = _SPELT.set(spelt)
    try:
        yield
    finally:
        _SPELT.reset(token)
