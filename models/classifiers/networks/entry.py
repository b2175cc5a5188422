"""What a model's file declares: its settings, the features that it reads, how it trains, and its builder."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

from ....config.section import Section
from ....config.sections.classifier import ClassifierSettings, Embeddings, Optimizer
from ....config.sections.search import Range, Span

if TYPE_CHECKING:
    import keras

    from ..blueprint import Blueprint, Statistics
    from ..network import Network
    from ..training.rows import LabelledRows

USUAL_RATES = {"adam": 1e-3, "adamw": 1e-3, "rmsprop": 1e-3, "adagrad": 0.05, "adadelta": 1.0, "sgd": 0.5}
"""For an optimiser that the user puts in place of a model's own, whose learning rate would not suit it."""

ADAMW_WEIGHT_DECAY = 0.01
MANY_LABELS = 1000
MOST_RATE_FACTOR = 4
"""However large the batch, longer steps than this overshoot."""

NETWORK_RANGES: dict[str, Range] = {
    "learning_rate": Span(low=1e-3, high=1.2e-2, log=True),
    "dropout": Span(low=0.1, high=0.7),
    "embedding_dropout": Span(low=0, high=0.6),
    "embedding_dim": [32, 64, 128, 256],
}
"""What a search tries for any network on token embeddings."""


@dataclass(frozen=True)
class Recipe:
    """How a model trains unless the user says otherwise. Most fields stand for the setting of the same name."""

    epochs: int = 20
    patience: int = 3
    batch_size: int = 50
    optimizer: Optimizer = "adam"
    learning_rate: float = 1e-3
    warmup: float = 0
    decay: bool = False
    weight_decay: float = 0
    clip_norm: float | None = None
    dropout: float = 0.5
    l2: float = 0
    embedding_dropout: float = 0
    embedding_dim: int = 64
    embeddings: Embeddings = "random"
    embeddings_with_vectors: Embeddings = "non_static"
    """What `embeddings` is when the run has word vectors."""
    hinge: bool = False
    """Train for a margin, as an SVM does, in place of cross-entropy."""
    smoothing: float = 0
    """The share of a row's target that is spread evenly over all the labels. Multi-label targets stay as they are."""
    gpu_growth: int = 4
    """How many times `batch_size` keeps one GPU busy."""
    large_data_growth: int = 1
    """Likewise for a CPU. It is only worth using on large data."""
    huge_data_epochs: int | None = None
    """The most epochs on so many rows that more would add nothing."""
    rate_follows_growth: bool = True
    """False for a model that makes up for a larger batch by itself, or that longer steps would damage."""
    growth: int = 1
    """The factor by which `batch_size` has been grown."""

    def grown(self, growth: int) -> Self:
        """This recipe with batches that are so many times as large. Their gradients are less noisy by its root."""
        rate_factor = min(math.sqrt(growth), MOST_RATE_FACTOR) if self.rate_follows_growth else 1
        return replace(
            self, growth=growth, batch_size=self.batch_size * growth, learning_rate=self.learning_rate * rate_factor
        )

    def with_settings(self, settings: ClassifierSettings, has_vectors: bool) -> Self:
        """This recipe, with whatever the user has set in place of the model's own values."""
        changes: dict[str, Any] = {}
        if has_vectors:
            changes["embeddings"] = self.embeddings_with_vectors
        if settings.optimizer and settings.optimizer != self.optimizer:
            changes["learning_rate"] = USUAL_RATES[settings.optimizer]
            if settings.optimizer == "adamw":
                changes["weight_decay"] = ADAMW_WEIGHT_DECAY
        changes |= settings.model_dump(include={own.name for own in fields(self)}, exclude_none=True)
        return replace(self, **changes)


@dataclass(frozen=True)
class Reads:
    """The features that a model needs from the Transform."""

    tokenizer: str | None = "word"
    """The tokeniser that it uses unless `text.tokenizer` names another. None if it reads no token ids."""
    ngrams: bool = False


@dataclass(frozen=True)
class ModelEntry:
    """One model, as the registry holds it."""

    build: "Callable[[Blueprint], keras.Model | Network]"
    """Makes the untrained model: as a rule, a Keras model from token ids [batch, time] to logits [batch, outputs]."""
    settings: type[Section] = Section
    """The keys of the `classifier` section that are this model's own. The builder finds them in the blueprint."""
    reads: Reads = Reads()
    recipe: Recipe = Recipe()
    survey: "Callable[[Blueprint, LabelledRows], Statistics] | None" = None
    """Gathers what the builder must know about the training rows. The result is saved with the weights."""
    refits: bool = False
    """The default of `classifier.refit`, for a model that is quick to train twice."""
    many_labels_recipe: Recipe | None = None
    """Takes the place of `recipe` above `MANY_LABELS`, where each step costs far more."""
    busy_cores: int = 1
    """How many cores a training keeps busy with ops that run side by side. With no more, an op is not shared out."""
    ranges: Mapping[str, Range] = field(default_factory=NETWORK_RANGES.copy, hash=False)
    """What `--search` tries, by the key of the setting."""

    def recipe_for(self, labels: int) -> Recipe:
        return self.many_labels_recipe if self.many_labels_recipe and labels > MANY_LABELS else self.recipe

    def own_settings(self, settings: ClassifierSettings) -> Section:
        return self.settings.model_validate(settings.model_dump(include=set(self.settings.model_fields)))
