"""Kim's convolutional network (2014): filters of several widths, and each one's maximum over time."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from ....config.section import Section
from ....config.sections.search import Span
from .entry import NETWORK_RANGES, ModelEntry, Recipe

if TYPE_CHECKING:
    import keras

    from ..blueprint import Blueprint


class CNNSettings(Section):
    widths: list[PositiveInt] = Field([3, 4, 5], min_length=1)
    """`cnn`: how many tokens each group of filters spans."""
    filters: PositiveInt = 100
    """`cnn`: the number of filters of each width."""
    max_norm: PositiveFloat | None = 3
    """`cnn`: the largest L2 norm of each output unit's weights; null for no limit."""


def build(blueprint: "Blueprint[CNNSettings]") -> "keras.Model":
    import keras

    from .parts.max_over_time import MaxOverTime

    settings = blueprint.settings
    ids = blueprint.ids()  # [batch, time]
    maxima = MaxOverTime(blueprint.embedding(), settings.widths, settings.filters)(ids)  # [batch, widths × filters]
    return keras.Model(ids, blueprint.output(settings.max_norm)(blueprint.dropout()(maxima)))


ENTRY = ModelEntry(
    build,
    CNNSettings,
    recipe=Recipe(embedding_dim=128),
    ranges=NETWORK_RANGES
    | {
        "widths": [[1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 5]],
        "filters": [64, 128, 256],
        "embedding_dim": [64, 128, 256],
        "learning_rate": Span(low=2e-3, high=1e-2, log=True),
        "epochs": Span(low=4, high=20, log=True),
    },
)
