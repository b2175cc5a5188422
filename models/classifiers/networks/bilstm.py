"""Stacked bidirectional LSTMs, by default over characters."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from ....config.section import Section
from .entry import NETWORK_RANGES, ModelEntry, Reads, Recipe

if TYPE_CHECKING:
    import keras

    from ..blueprint import Blueprint


class BiLSTMSettings(Section):
    lstm_layers: list[PositiveInt] = Field([64, 64], min_length=1)
    """`bilstm`: the units in each direction, layer by layer."""
    lstm_pooling: Literal["final", "max"] = "final"
    """`bilstm`: read the last layer's two final states, or each unit's maximum over time."""


def build(blueprint: "Blueprint[BiLSTMSettings]") -> "keras.Model":
    import keras

    from .parts.lstm import BiLSTM, PoolStates

    ids = blueprint.ids()  # [batch, time]
    lengths = keras.ops.count_nonzero(ids, axis=1)  # [batch]
    states = blueprint.embedding()(keras.ops.transpose(ids))  # [time, batch, dim]
    for depth, units in enumerate(blueprint.settings.lstm_layers, 1):
        if depth > 1:
            states = blueprint.dropout()(states)
        states = BiLSTM(units, f"lstm_{depth}")(states, lengths)  # [time, batch, 2 × units]
    pooled = PoolStates(blueprint.settings.lstm_pooling)(states, lengths)  # [batch, 2 × units]
    return keras.Model(ids, blueprint.output()(blueprint.dropout()(pooled)))


ENTRY = ModelEntry(
    build,
    BiLSTMSettings,
    Reads(tokenizer="char"),
    Recipe(epochs=30, patience=4, learning_rate=4e-3, dropout=0.3, embedding_dim=32, embeddings_with_vectors="static"),
    busy_cores=2,  # one for each direction
    ranges=NETWORK_RANGES | {"lstm_layers": [[64], [128], [64, 64]], "lstm_pooling": ["final", "max"]},
)
