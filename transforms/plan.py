"""Which features the classifier's Transform emits, with every size that follows from the data filled in."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import tensorflow as tf
from pydantic import BaseModel

from ..config.nodes import TextTransformConfig
from ..config.sections.text import TextSettings
from .ngrams import do_words_suffice, longest_ngrams
from .pretrained.tokenizer import EncoderTokenizer
from .text_batch import TextBatch, longest_usual
from .tokenizer import Tokenizer
from .tokenizers import TOKENIZERS, WordTokenizer

LEAST_MAX_LENGTH, MOST_MAX_LENGTH = 64, 2048
WHOLE_TEXTS_SHARE = 0.99
"""By default, networks read this share of the training texts to their end, unless those are unusually long."""
LEAST_LONG_TEXT = 1000
"""In characters. However short the others are, a tokeniser learns from so much of a text."""


class FeaturePlan(BaseModel):
    """What the Transform settles from a sample of the texts before it traces its graph. The Trainer reads it too."""

    text: TextSettings
    tokenizer_name: str
    tokenizer_fields: dict[str, Any]
    """What the tokeniser has learnt from the sample."""
    max_length: int
    truncated_share: float
    """Of the training texts, those with more than `max_length` tokens."""
    longest_ngrams: dict[str, int]
    """By the name of the feature; empty if no model reads n-grams."""
    spellings: bool = False
    """Whether the spellings of unknown words are a feature."""
    encoder: EncoderTokenizer | None = None
    """A pretrained encoder's tokeniser, if the run has one."""

    @classmethod
    def fit(
        cls,
        sample: Sequence[str],
        training_rows: int,
        config: TextTransformConfig,
        encoder: EncoderTokenizer | None = None,
    ) -> Self:
        """The plan for so many training texts like these. It follows the typical text, and not a few long ones."""
        text = config.text
        characters = np.array([len(one) for one in sample])
        usual_characters = longest_usual(characters, LEAST_LONG_TEXT)
        starts = [one[:usual_characters] for one in sample]
        tokenizer = TOKENIZERS[config.tokenizer].fit(starts, text)

        texts = TextBatch(tf.constant(sample, tf.string), text.lowercase, text.pretokenized)
        lengths = tokenizer.split(texts).row_lengths().numpy()
        long_enough = min(np.ceil(np.quantile(lengths, WHOLE_TEXTS_SHARE)), longest_usual(lengths))
        max_length = text.max_length or int(np.clip(long_enough, LEAST_MAX_LENGTH, MOST_MAX_LENGTH))
        ngrams = {}
        if config.ngrams:
            ngrams = longest_ngrams(text, float(np.median(characters)), do_words_suffice(texts.words, training_rows))
        return cls(
            text=text,
            tokenizer_name=tokenizer.name,
            tokenizer_fields=tokenizer.model_dump(exclude={"settings"}),
            max_length=max_length,
            truncated_share=float(np.mean(lengths > max_length)),
            longest_ngrams=ngrams,
            spellings=config.spellings,
            encoder=encoder,
        )

    @property
    def tokenizer(self) -> Tokenizer:
        """The one whose ids the networks read."""
        return TOKENIZERS[self.tokenizer_name](settings=self.text, **self.tokenizer_fields)

    @property
    def tokenizers(self) -> dict[str, Tokenizer]:
        """By the name of their feature. Words are always among them, as the gate measures drift by their vocabulary."""
        return {tokenizer.name: tokenizer for tokenizer in (WordTokenizer(settings=self.text), self.tokenizer)}

    @property
    def needs_text_ops(self) -> bool:
        return self.tokenizer.needs_text_ops or bool(self.encoder and self.encoder.needs_text_ops)

    @property
    def pad_ids(self) -> dict[str, int]:
        return {name: tokenizer.pad_id for name, tokenizer in self.tokenizers.items()}

    @classmethod
    def read(cls, transform_graph: str) -> Self:
        with tf.io.gfile.GFile(f"{transform_graph}/plan.json") as file:
            return cls.model_validate_json(file.read())

    def write(self, transform_graph: str) -> None:
        with tf.io.gfile.GFile(f"{transform_graph}/plan.json", "w") as file:
            file.write(self.model_dump_json())
