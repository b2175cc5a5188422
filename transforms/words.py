"""The word tokeniser."""

import tensorflow as tf

from .normalize import normalize

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
CLITIC = r"(?:n't|'(?:s|m|d|re|ve|ll))\b"  # cut as in GloVe and spaCy, so that their vectors match
OWN_TOKEN = rf"{CLITIC}|(?:[^\p{{L}}\p{{M}}\p{{N}}\s]|[{UNSPACED}])\p{{M}}*"


def tidy_text(texts: tf.Tensor, lowercase: bool) -> tf.Tensor:
    return tf.strings.regex_replace(normalize(texts, lowercase, tidy=True), "’", "'")


def split_tidy_text(texts: tf.Tensor) -> tf.RaggedTensor:
    return split_at_spaces(tf.strings.regex_replace(texts, OWN_TOKEN, r" \0 "))


def split_words(texts: tf.Tensor, lowercase: bool) -> tf.RaggedTensor:
    """Tokens [batch, None] in NFD: runs of letters and digits, single signs, single letters of unspaced scripts."""
    return split_tidy_text(tidy_text(texts, lowercase))


def split_at_spaces(texts: tf.Tensor) -> tf.RaggedTensor:
    # tf.strings.split adds dozens of ops, which a one-text request would feel.
    positions, tokens, shape = tf.raw_ops.StringSplitV2(input=texts, sep="")
    splits = tf.searchsorted(positions[:, 0], tf.range(shape[0] + 1), out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(tokens, splits, validate=False)
