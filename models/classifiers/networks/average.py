"""The mean of a text's embeddings, under one hidden layer."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from ....config.section import Section
from .entry import NETWORK_RANGES, ModelEntry, Recipe

if TYPE_CHECKING:
    import keras

    from ..blueprint import Blueprint


class AverageSettings(Section):
    hidden_units: PositiveInt = 16
    """`average`: the size of the hidden layer."""


def build(blueprint: "Blueprint[AverageSettings]") -> "keras.Model":
    import keras

    from .parts.masked_mean import MaskedMean

    ids = blueprint.ids()  # [batch, time]
    vectors = blueprint.embedding()(ids)  # [batch, time, dim]
    mean = MaskedMean(name="mean")(vectors, ids)  # [batch, dim]
    hidden = keras.layers.Dense(blueprint.settings.hidden_units, activation="relu", name="hidden")(mean)
    return keras.Model(ids, blueprint.output()(blueprint.dropout()(hidden)))


ENTRY = ModelEntry(
    build,
    AverageSettings,
    recipe=Recipe(epochs=30, batch_size=32, learning_rate=3e-3, dropout=0, embedding_dim=16, gpu_growth=8),
    busy_cores=2,  # one for the input, and one for the steps
    ranges=NETWORK_RANGES | {"hidden_units": [16, 64, 256]},
)
