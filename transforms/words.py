"""Cuts texts into words."""

import tensorflow as tf

from ..config.word_pattern import STANDS_ALONE
from .normalize import normalize


def split_words(texts: tf.Tensor, lowercase: bool, pretokenized: bool = False) -> tf.RaggedTensor:
    """Texts [batch] to tokens [batch, None] in NFD.

    A token is a run of letters and digits, a single sign, or a single letter of a script that has no spaces. In a
    `pretokenized` text, it is whatever lies between two spaces.
    """
    return split_tidy_text(tidy_text(texts, lowercase), pretokenized)


def tidy_text(texts: tf.Tensor, lowercase: bool) -> tf.Tensor:
    """Texts [batch] in NFD, with plain spaces and apostrophes."""
    return tf.strings.regex_replace(normalize(texts, lowercase, tidy=True), "’", "'")


def split_tidy_text(texts: tf.Tensor, pretokenized: bool = False) -> tf.RaggedTensor:
    return split_at_spaces(texts if pretokenized else tf.strings.regex_replace(texts, STANDS_ALONE, r" \0 "))


def split_at_spaces(texts: tf.Tensor) -> tf.RaggedTensor:
    """As tf.strings.split, which adds dozens of ops that a one-text request would feel."""
    positions, tokens, shape = tf.raw_ops.StringSplitV2(input=texts, sep="")
    text_of_token = positions[:, 0]
    splits = tf.searchsorted(text_of_token, tf.range(shape[0] + 1), out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(tokens, splits, validate=False)
