"""A linear model on weighted word and character n-grams."""

from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from ....config.section import Section
from .entry import ModelEntry, Reads, Recipe

if TYPE_CHECKING:
    from ..blueprint import Blueprint, Statistics
    from ..network import Network
    from ..training.rows import LabelledRows

MOST_NGRAMS, MOST_PARAMETERS = 2_000_000, 12_000_000
"""For each kind of n-gram, unless `max_ngrams` is set."""


class NgramSettings(Section):
    weighting: Literal["naive_bayes", "tfidf"] = "naive_bayes"
    """`ngram`: weigh an n-gram by how unevenly it falls among the classes, or by how rare it is."""
    max_ngrams: PositiveInt | None = None
    """`ngram`: the most n-grams of each kind to keep. By default 2 million, and fewer with many classes."""


def survey(blueprint: "Blueprint[NgramSettings]", rows: "LabelledRows") -> "Statistics":
    """Choose and weigh the n-grams of each kind."""
    from .parts.ngram_weights import weigh_ngrams

    settings = blueprint.settings
    limit = settings.max_ngrams or min(MOST_NGRAMS, MOST_PARAMETERS // blueprint.outputs)
    return {kind: weigh_ngrams(rows, kind, settings.weighting, limit) for kind in blueprint.ngram_features}


def build(blueprint: "Blueprint[NgramSettings]") -> "Network":
    from .parts.ngram_network import NgramNetwork
    from .parts.ngram_weights import NgramWeights

    weights = {kind: NgramWeights(*arrays) for kind, arrays in blueprint.statistics.items()}
    return NgramNetwork(weights, blueprint.outputs, blueprint.use("dropout"))


ENTRY = ModelEntry(
    build,
    NgramSettings,
    Reads(tokenizer=None, ngrams=True),
    Recipe(
        epochs=6, batch_size=32, optimizer="sgd", learning_rate=9.6, dropout=0.3, hinge=True, decay=True, patience=6
    ),
    survey=survey,
    refits=True,
)
