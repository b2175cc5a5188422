"""The distinct n-grams of each text, as hashes. Integer arithmetic is several times faster than joining strings."""

import tensorflow as tf

from .chars import code_points
from .words import split_at_spaces

HASH_BITS = 31
MULTIPLIER = 0x2545F4914F6CDD1D  # odd, so that no bit is lost as the products wrap round


def bags(tidy_texts: tf.Tensor, words: tf.RaggedTensor, longest: dict[str, int]) -> dict[str, tf.RaggedTensor]:
    return {
        name: word_ngrams(words, length) if name == "word_ngrams" else char_ngrams(tidy_texts, length)
        for name, length in longest.items()
    }


def word_ngrams(words: tf.RaggedTensor, longest: int) -> tf.RaggedTensor:
    return _distinct_ngrams(words.with_values(tf.strings.to_hash_bucket_fast(words.values, 2**62)), longest)


def char_ngrams(tidy_texts: tf.Tensor, longest: int) -> tf.RaggedTensor:
    """Runs cross word boundaries, and see one space between words and at each end."""
    chunks = split_at_spaces(tidy_texts)
    joined = tf.strings.unsorted_segment_join(chunks.values, row_of_each_value(chunks), tf.size(tidy_texts), " ")
    return _distinct_ngrams(code_points(tf.strings.join([" ", joined, " "])), longest)


def row_of_each_value(lists: tf.RaggedTensor) -> tf.Tensor:
    """`value_rowids`, in a tenth of its time."""
    ends = lists.row_splits[1:]
    starts_here = tf.math.unsorted_segment_sum(tf.ones_like(ends), ends, tf.size(lists.values) + 1)
    return tf.cumsum(starts_here[:-1])


def _distinct_ngrams(symbols: tf.RaggedTensor, longest: int) -> tf.RaggedTensor:
    count = tf.size(symbols.values, tf.int64)
    position = tf.range(count)
    row = row_of_each_value(symbols)
    room = tf.gather(symbols.row_splits[1:], row) - position
    padded = tf.pad(symbols.values + 1, [[0, longest]])

    hashes = [padded[:count] * MULTIPLIER]
    for offset in range(1, longest):
        hashes.append((hashes[-1] + padded[offset : count + offset]) * MULTIPLIER)
    top_bits = tf.bitwise.bitwise_and(tf.bitwise.right_shift(tf.stack(hashes, 1), 64 - HASH_BITS), 2**HASH_BITS - 1)
    keys = top_bits + row[:, None] * 2**HASH_BITS
    # A run that passes the end of its text is replaced by its own first symbol, which `unique` then drops.
    keys = tf.where(tf.range(longest, dtype=tf.int64) < room[:, None], keys, keys[:, :1])
    keys, _ = tf.unique(tf.reshape(keys, [-1]))

    rows = tf.range(tf.size(symbols.row_splits, tf.int64))
    splits = tf.searchsorted(tf.bitwise.right_shift(keys, HASH_BITS), rows, out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(tf.bitwise.bitwise_and(keys, 2**HASH_BITS - 1), splits, validate=False)
