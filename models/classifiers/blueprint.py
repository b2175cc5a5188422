"""What a model's file is given to build from, and what it says about training."""

from dataclasses import dataclass, fields, replace
from typing import Self

import keras
import numpy as np

from ...config.errors import InputError
from ...config.sections.classifier import ClassifierSettings, Embeddings, Optimizer
from .networks.layers import Table, TokenEmbedding
from .token_rows import Lexicon

USUAL_RATES = {"adam": 1e-3, "rmsprop": 1e-3, "adagrad": 0.05, "adadelta": 1.0, "sgd": 0.5}
MOST_ONE_HOT = 4096


@dataclass(frozen=True)
class Recipe:
    """A model's own values for the settings of the same names."""

    epochs: int = 20
    patience: int = 3
    batch_size: int = 50
    optimizer: Optimizer = "adam"
    learning_rate: float = 1e-3
    dropout: float = 0.5
    embedding_dropout: float = 0
    embedding_dim: int = 64
    embeddings: Embeddings = "random"
    with_vectors: Embeddings = "non_static"
    """What `embeddings` is when there are word vectors."""
    hinge: bool = False
    """Train for a margin, as an SVM does, in place of cross-entropy."""
    decay: bool = False

    def under(self, settings: ClassifierSettings, has_vectors: bool) -> Self:
        chosen = {"embeddings": self.with_vectors} if has_vectors else {}
        given = {f.name: value for f in fields(self) if (value := getattr(settings, f.name, None)) is not None}
        if settings.optimizer not in (None, self.optimizer):
            given.setdefault("learning_rate", USUAL_RATES[str(settings.optimizer)])
        return replace(self, **chosen | given)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Blueprint:
    """A model maps token ids [batch, time], padded with 0, to logits [batch, outputs]."""

    settings: ClassifierSettings
    recipe: Recipe
    lexicon: Lexicon
    outputs: int
    """The number of labels, or 1 for a choice between two."""
    random: np.random.Generator

    def ids(self) -> keras.KerasTensor:
        return keras.Input((None,), dtype="int32", name="ids")

    def embedding(self) -> TokenEmbedding:
        """The embeddings that the settings ask for."""
        return TokenEmbedding(self._channels(), self.recipe.embedding_dropout)

    def _channels(self) -> list[Table]:
        size, vectors, kind = self.lexicon.size, self.lexicon.vectors, self.recipe.embeddings
        if kind == "one_hot":
            if size > MOST_ONE_HOT:
                raise InputError(
                    f"One-hot embeddings suit up to {MOST_ONE_HOT:,} symbols, and there are {size:,}. "
                    "Use classifier.embeddings=random, or lower text.vocabulary_size."
                )
            return [Table(np.eye(size, dtype=np.float32), trainable=False)]
        if vectors is None:
            initial = self.random.uniform(-0.05, 0.05, (size, self.recipe.embedding_dim))
            return [Table(initial.astype(np.float32))]
        trainable = {"static": [False], "non_static": [True], "two_channel": [False, True]}[kind]
        return [Table(vectors, trainable=one) for one in trainable]

    def output(self, max_norm: float | None = None) -> keras.layers.Dense:
        return keras.layers.Dense(
            self.outputs,
            kernel_regularizer=keras.regularizers.L2(self.settings.l2) if self.settings.l2 else None,
            kernel_constraint=keras.constraints.MaxNorm(max_norm) if max_norm else None,
            name="output",
        )
