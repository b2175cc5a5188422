"""Which features the classifier's Transform emits, with every size that follows the data filled in."""

import base64
from collections.abc import Sequence
from typing import Self

import numpy as np
import tensorflow as tf
from pydantic import BaseModel

from ..config.sections.text import TextSettings, Tokenizer
from .chars import split_chars
from .words import split_words

LENGTH_RANGE = (64, 2048)
LONG_TEXT = 500
"""Above this mean length in characters, character n-grams cost much and add little."""


def ngram_lengths(text: TextSettings, mean_length: float) -> dict[str, int]:
    chars = (0 if mean_length > LONG_TEXT else 5) if text.char_ngrams is None else text.char_ngrams
    return {"word_ngrams": text.word_ngrams} | ({"char_ngrams": chars} if chars else {})


class Plan(BaseModel):
    text: TextSettings
    tokenizer: Tokenizer
    """The networks' ids are the feature of this name. `word` is always there too, to measure drift."""
    max_length: int
    truncated_share: float
    bags: dict[str, int]
    """The longest n-gram of each kind, by feature name."""
    subword_model: str = ""
    subword_count: int = 0

    @classmethod
    def fit(cls, sample: Sequence[str], text: TextSettings, tokenizer: Tokenizer, ngrams: bool) -> Self:
        texts, model, count = tf.constant(sample, tf.string), b"", 0
        if tokenizer == "subword":
            from . import subwords  # loads TF Text

            model = subwords.learn(sample, text.subword_size, text.lowercase)
            encoder = subwords.Subwords(model, text.lowercase)
            tokens, count = encoder.encode(texts), encoder.size
        else:
            tokens = split_words(texts, text.lowercase) if tokenizer == "word" else split_chars(texts)
        lengths = tokens.row_lengths().numpy()
        max_length = text.max_length or int(np.clip(np.ceil(np.quantile(lengths, 0.99)), *LENGTH_RANGE))
        return cls(
            text=text,
            tokenizer=tokenizer,
            max_length=max_length,
            truncated_share=float(np.mean(lengths > max_length)),
            bags=ngram_lengths(text, sum(map(len, sample)) / len(sample)) if ngrams else {},
            subword_model=base64.b64encode(model).decode(),
            subword_count=count,
        )

    @classmethod
    def read(cls, transform_graph: str) -> Self:
        with tf.io.gfile.GFile(f"{transform_graph}/plan.json") as file:
            return cls.model_validate_json(file.read())

    def write(self, transform_graph: str) -> None:
        with tf.io.gfile.GFile(f"{transform_graph}/plan.json", "w") as file:
            file.write(self.model_dump_json())
