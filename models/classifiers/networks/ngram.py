"""A linear model on weighted word and character n-grams."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from ....config.section import Section
from ....config.sections.search import Span
from .entry import ModelEntry, Reads, Recipe

if TYPE_CHECKING:
    from ..blueprint import Blueprint, Statistics
    from ..network import Network
    from ..training.rows import LabelledRows

MOST_NGRAMS = 2_000_000
"""For each kind of n-gram, unless `max_ngrams` is set."""
KIND_NAMES = {"word_ngrams": "word n-grams", "char_ngrams": "character n-grams"}


class NgramSettings(Section):
    weighting: Literal["naive_bayes", "tfidf"] = "naive_bayes"
    """`ngram`: weigh an n-gram by how unevenly it falls among the classes, or by how rare it is."""
    max_ngrams: PositiveInt | None = None
    """`ngram`: the most n-grams of each kind to keep, commonest first. By default 2 million."""


def survey(blueprint: "Blueprint[NgramSettings]", rows: "LabelledRows") -> "Statistics":
    """Choose and weigh the n-grams of each kind, and tell the user what is left out."""
    from .parts.ngram_weights import count_ngrams, weigh_ngrams

    settings, recipe, kinds = blueprint.settings, blueprint.recipe, {}
    limit = settings.max_ngrams or MOST_NGRAMS
    for kind in blueprint.ngram_features:
        counts = count_ngrams(rows, kind, limit)
        if len(counts.hashes) > limit:
            covered_share = counts.share_of_uses(limit)
            blueprint.notes.append(
                f"kept the {limit:,} commonest {KIND_NAMES[kind]} (classifier.max_ngrams), "
                f"which make up {covered_share:.1%} of those in the training texts."
            )
        kinds[kind] = weigh_ngrams(
            counts, settings.weighting, limit, blueprint.outputs, recipe.batch_size, recipe.growth
        )
    if voting := sum(len(kept.vote_counts) for kept in kinds.values()):
        full_rows = sum(kept.full_rows for kept in kinds.values())
        blueprint.notes.append(
            f"has weights for all {blueprint.outputs:,} labels on its {full_rows:,} most informative n-grams. "
            f"The other {voting:,} have weights only for the labels that they point to most."
        )
    return kinds


def build(blueprint: "Blueprint[NgramSettings]") -> "Network":
    from .parts.ngram_network import NgramNetwork
    from .parts.ngram_weights import NgramWeights

    weights = {kind: NgramWeights(*arrays) for kind, arrays in blueprint.statistics.items()}
    return NgramNetwork(weights, blueprint.outputs, blueprint.use("dropout"))


RECIPE = Recipe(
    epochs=6,
    batch_size=32,
    optimizer="sgd",
    learning_rate=9.6,
    dropout=0.3,
    hinge=True,
    decay=True,
    patience=6,
    gpu_growth=32,
    large_data_growth=16,
    huge_data_epochs=4,
    rate_follows_growth=False,
)
ENTRY = ModelEntry(
    build,
    NgramSettings,
    Reads(tokenizer=None, ngrams=True),
    RECIPE,
    survey=survey,
    refits=True,
    many_labels_recipe=replace(RECIPE, epochs=3, learning_rate=16),
    ranges={
        "weighting": ["naive_bayes", "tfidf"],
        "learning_rate": Span(low=2, high=30, log=True),
        "dropout": Span(low=0, high=0.8),
        "epochs": Span(low=3, high=14, log=True),
    },
)
