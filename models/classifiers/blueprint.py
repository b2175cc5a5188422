"""What a model's builder is given: its settings, and the first and last layers, ready made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import keras
import numpy as np

from ...config.errors import InputError
from .encoder_data import EncoderData
from .networks.entry import Recipe
from .networks.parts.embedding import EmbeddingTable, TokenEmbedding
from .spelling import SpellingTable
from .token_rows import TokenRows

MOST_ONE_HOT = 4096

OwnSettings = TypeVar("OwnSettings")
Statistics = Mapping[str, Sequence[np.ndarray]]
"""What a model's survey found in the training rows, as named groups of arrays."""


@dataclass
class Blueprint(Generic[OwnSettings]):
    """The parts for a model from token ids [batch, time], padded with 0, to logits [batch, outputs].

    It notes which settings the builder has used, so that the run can name those that had no effect.
    """

    settings: OwnSettings
    """The keys that the model's entry declares."""
    recipe: Recipe
    token_rows: TokenRows | None
    """None in a run whose models read no token ids."""
    ngram_features: Sequence[str]
    outputs: int
    """The number of labels, or 1 for a choice between two."""
    random: np.random.Generator
    multi_label: bool = False
    encoder: EncoderData | None = None
    statistics: Statistics = field(default_factory=dict)
    used_settings: set[str] = field(default_factory=set, init=False)
    notes: list[str] = field(default_factory=list, init=False)
    """For the user: the ends of sentences that start with the network's name."""
    tables: list[keras.Variable] = field(default_factory=list, init=False)
    """The embedding tables that it has handed out."""

    def ids(self) -> keras.KerasTensor:
        """The model's input: [batch, time]."""
        return keras.Input((None,), dtype="int32", name="ids")

    def embedding(self) -> TokenEmbedding:
        """The layer from ids [...] to vectors [..., width] that the settings and any word vectors call for."""
        channels = self._channels()
        self.tables += [channel.table for channel in channels]
        return TokenEmbedding(channels, self.use("embedding_dropout"))

    def dropout(self) -> keras.layers.Dropout:
        """A layer that follows `classifier.dropout`."""
        return keras.layers.Dropout(self.use("dropout"))

    def output(self, max_norm: float | None = None) -> keras.layers.Dense:
        """The last layer: [batch, units] to logits [batch, outputs]."""
        penalty = self.use("l2")
        return keras.layers.Dense(
            self.outputs,
            kernel_regularizer=keras.regularizers.L2(penalty) if penalty else None,
            kernel_constraint=keras.constraints.MaxNorm(max_norm) if max_norm else None,
            name="output",
        )

    def use(self, setting: str) -> Any:
        """The value of a setting that all models share, which then counts as used."""
        self.used_settings.add(setting)
        return getattr(self.recipe, setting)

    def _channels(self) -> list[EmbeddingTable]:
        assert self.token_rows, "a model that embeds tokens must read them"
        size, vectors, kind = self.token_rows.size, self.token_rows.vectors, self.use("embeddings")
        if kind == "one_hot":
            if size > MOST_ONE_HOT:
                raise InputError(
                    f"One-hot embeddings suit up to {MOST_ONE_HOT:,} symbols, and there are {size:,}. "
                    "Use classifier.embeddings=random, or lower text.vocabulary_size."
                )
            return [EmbeddingTable(np.eye(size, dtype=np.float32), trainable=False)]
        if vectors is None:
            initial = self.random.uniform(-0.05, 0.05, (size, self.use("embedding_dim")))
            return [EmbeddingTable(initial.astype(np.float32))]
        trainable_channels = {"static": [False], "non_static": [True], "two_channel": [False, True]}[kind]
        table = SpellingTable if self.token_rows.speller else EmbeddingTable
        return [table(vectors, trainable) for trainable in trainable_channels]
