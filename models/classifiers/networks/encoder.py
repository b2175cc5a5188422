"""A head on a pretrained encoder, which stays frozen or is fine-tuned. `--encoder` adds one to a run's other models."""

from typing import TYPE_CHECKING

from ....config.sections.search import Span
from .entry import ModelEntry, Reads, Recipe

if TYPE_CHECKING:
    from ..blueprint import Blueprint, Statistics
    from ..network import Network
    from ..training.rows import LabelledRows

FROZEN, FINE_TUNED = "encoder", "fine-tuned-encoder"


def survey(blueprint: "Blueprint", rows: "LabelledRows") -> "Statistics":
    from .parts.encoder_heads import survey_encodings

    return {"encodings": survey_encodings(rows)}


def survey_before_fine_tuning(blueprint: "Blueprint", rows: "LabelledRows") -> "Statistics":
    """The rows to fine-tune on have no encodings, so it goes by those that have."""
    assert blueprint.encoder
    return survey(blueprint, blueprint.encoder.training_rows)


def build_frozen(blueprint: "Blueprint") -> "Network":
    from .parts.encoder_networks import FrozenEncoderNetwork

    return FrozenEncoderNetwork(blueprint)


def build_fine_tuned(blueprint: "Blueprint") -> "Network":
    from .parts.encoder_networks import FineTunedNetwork

    return FineTunedNetwork(blueprint)


ENTRIES = {
    FROZEN: ModelEntry(
        build_frozen,
        reads=Reads(tokenizer=None),
        recipe=Recipe(epochs=12, batch_size=128, learning_rate=2e-3, decay=True, dropout=0.4, smoothing=0.2),
        survey=survey,
        ranges={
            "learning_rate": Span(low=5e-4, high=1e-2, log=True),
            "dropout": Span(low=0, high=0.7),
            "epochs": Span(low=4, high=40, log=True),
        },
    ),
    FINE_TUNED: ModelEntry(
        build_fine_tuned,
        reads=Reads(tokenizer=None),
        recipe=Recipe(epochs=2, batch_size=32, warmup=0.1, decay=True, gpu_growth=1, rate_follows_growth=False),
        survey=survey_before_fine_tuning,
    ),
}
