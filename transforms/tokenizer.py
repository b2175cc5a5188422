"""What every tokeniser offers, so that the Transform, the Trainer and the export need know none of them by name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import tensorflow as tf
from pydantic import BaseModel

from ..config.sections.text import TextSettings
from .text_batch import TextBatch

FIRST_UNKNOWN = 2**32
"""A token outside the vocabulary has an id of its own from here up, for which a model may hold a pretrained vector."""


class IdRange(NamedTuple):
    """The ids that a tokeniser can give, which decide the size of an embedding table."""

    size: int
    """Known tokens and padding have the ids below this."""
    has_unknown: bool
    """Whether some tokens get ids from `FIRST_UNKNOWN` up."""


class Tokenizer(BaseModel, ABC):
    """Turns texts into ids inside a TensorFlow graph. Its fields are all that it has learnt from a sample, as JSON."""

    name: ClassVar[str]
    """Its value of `text.tokenizer`, and the name of the feature that holds its ids."""
    pad_id: ClassVar[int] = 0
    """No token has this id."""
    needs_text_ops: ClassVar[bool] = False
    """Whether its graph has ops of TF Text, beside TensorFlow's own."""

    settings: TextSettings

    @classmethod
    def fit(cls, sample: Sequence[str], settings: TextSettings) -> Self:
        """Learn what must be known before the graph is traced, from a sample of the training texts."""
        return cls(settings=settings)

    @property
    @abstractmethod
    def used_settings(self) -> set[str]:
        """The keys of the `text` section that it follows."""

    @abstractmethod
    def split(self, texts: TextBatch) -> tf.RaggedTensor:
        """One value for each token: [batch, None]. It needs no vocabulary, so it also works outside a Transform."""

    @abstractmethod
    def encode(self, texts: TextBatch) -> tf.RaggedTensor:
        """int64 ids [batch, None]. It is called in a preprocessing function, where analyzers may learn a vocabulary."""

    @abstractmethod
    def id_range(self, transform_graph: str) -> IdRange:
        """The ids that it gives, once the Transform has run."""
