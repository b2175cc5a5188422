"""A bidirectional GRU, read at its two final states."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from ....config.section import Section
from .entry import NETWORK_RANGES, ModelEntry, Recipe

if TYPE_CHECKING:
    import keras

    from ..blueprint import Blueprint


class BiGRUSettings(Section):
    gru_units: PositiveInt = 32
    """`bigru`: the units in each direction."""


def build(blueprint: "Blueprint[BiGRUSettings]") -> "keras.Model":
    import keras

    ids = blueprint.ids()  # [batch, time]
    vectors = blueprint.embedding()(ids)  # [batch, time, dim]
    gru = keras.layers.GRU(blueprint.settings.gru_units, use_cudnn=False)  # an export with cuDNN would need a GPU
    both_ways = keras.layers.Bidirectional(gru, name="gru")
    for layer in (both_ways, both_ways.forward_layer, both_ways.backward_layer):
        layer.supports_masking = True  # they do obey a mask, but Keras leaves this off, and then warns about it
    states = both_ways(vectors, mask=ids > 0)  # [batch, 2 × units]
    return keras.Model(ids, blueprint.output()(blueprint.dropout()(states)))


ENTRY = ModelEntry(
    build,
    BiGRUSettings,
    recipe=Recipe(
        epochs=30,
        patience=4,
        optimizer="rmsprop",
        learning_rate=3e-3,
        dropout=0.3,
        embedding_dropout=0.3,
        embeddings_with_vectors="static",
    ),
    ranges=NETWORK_RANGES | {"gru_units": [32, 64, 128]},
)
