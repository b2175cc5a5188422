"""A batch of raw texts, and the forms of it that tokenisers and n-grams start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf

from .words import split_tidy_text, tidy_text

LONGEST_TEXT_BYTES = 1 << 18
"""A model reads no more of a text than this, which is about 40,000 words of English."""

UNUSUAL_LENGTH_RATIO = 16


def longest_usual(lengths: np.ndarray, at_least: int = 0) -> int:
    """The length above which one of these texts [texts] is an outlier, which must not decide a default."""
    return max(int(UNUSUAL_LENGTH_RATIO * np.median(lengths)), at_least)


def cut_long_texts(texts: tf.Tensor) -> tf.Tensor:
    """The part of each of the texts [batch] that a model reads. Half a character at the cut reads as U+FFFD."""
    return tf.strings.substr(texts, 0, LONGEST_TEXT_BYTES)


@dataclass
class TextBatch:
    """Each form is made on first use, so that a graph holds it once however many features need it."""

    raw: tf.Tensor
    """Strings [batch]."""
    lowercase: bool
    pretokenized: bool = False

    @cached_property
    def tidy(self) -> tf.Tensor:
        """Strings [batch], normalised and with plain spaces."""
        return tidy_text(self.raw, self.lowercase)

    @cached_property
    def words(self) -> tf.RaggedTensor:
        """Strings [batch, None]."""
        return split_tidy_text(self.tidy, self.pretokenized)

    @cached_property
    def hashes(self) -> tf.Tensor:
        """int64 [batch], equal for copies of a text."""
        return tf.strings.to_hash_bucket_fast(self.tidy, 2**62)
