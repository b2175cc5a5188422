"""The spellings of a text's unknown words, as a feature. A network needs them to give those words subword vectors."""

import tensorflow as tf

from .chars import code_points
from .tokenizer import FIRST_UNKNOWN
from .words import split_at_spaces

SPELLINGS = "spellings"


def encode_spellings(words: tf.RaggedTensor, ids: tf.Tensor) -> tf.RaggedTensor:
    """The code points [batch, None] of each text's unknown words, with spaces between them.

    It has one word for each unknown one of the padded `ids` [batch, max_length], which may end before the `words` do.
    """
    texts, positions = tf.unstack(tf.where(ids >= FIRST_UNKNOWN), 2, axis=1)  # both [unknown]
    unknown = tf.gather(words.values, tf.gather(words.row_splits, texts) + positions)
    return code_points(tf.strings.unsorted_segment_join(unknown, texts, words.nrows(), " "))


def decode_spellings(spellings: tf.RaggedTensor) -> tf.Tensor:
    """The unknown words of all the texts, in order: strings [unknown]."""
    points = tf.cast(spellings.values, tf.int32)
    texts = tf.raw_ops.UnicodeEncode(input_values=points, input_splits=spellings.row_splits, output_encoding="UTF-8")
    return split_at_spaces(texts).values
