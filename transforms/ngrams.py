"""The distinct n-grams of each text, as hashes. Integer arithmetic is several times faster than joining strings."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from ..config.sections.text import TextSettings
from .chars import code_points
from .text_batch import TextBatch
from .tracing import traced_once
from .words import split_at_spaces

HASH_BITS = 31
HASH_MASK = 2**HASH_BITS - 1
MULTIPLIER = 0x2545F4914F6CDD1D  # odd, so that no bit is lost as the products wrap round

LONGEST_CHAR_NGRAM = 5
LONG_TEXT = 500
"""Above this median length in characters, character n-grams cost much and add little."""

MANY_WORDS = 5_000_000
MOST_LONE_WORDS_SHARE = 0.025
"""Of the words in a sample of a few megabytes, those that occur once. Names, codes and inflections raise it."""
LEAST_WORD_LENGTH = 2
"""Below this mean length, as in Chinese, most tokens are letters and no words."""
LONGEST_RUN_OF_KNOWN_WORDS = 3


def longest_ngrams(settings: TextSettings, median_characters: float, words_suffice: bool = False) -> dict[str, int]:
    """The kinds of n-gram to emit, by the name of their feature, and the longest of each."""
    longest_words, longest_chars = settings.word_ngrams, settings.char_ngrams
    if longest_chars is None and median_characters <= LONG_TEXT:
        if not words_suffice:
            longest_chars = LONGEST_CHAR_NGRAM
        elif longest_words == TextSettings().word_ngrams:
            longest_words = LONGEST_RUN_OF_KNOWN_WORDS
    kinds = {"word_ngrams": longest_words, "char_ngrams": longest_chars}
    return {name: longest for name, longest in kinds.items() if longest}


def do_words_suffice(sample: tf.RaggedTensor, training_rows: int) -> bool:
    """Whether training will see nearly every word of a new text, judged by some texts' words [texts, None].

    Character n-grams then add no more than longer runs of words do, and there are seven times as many of them.
    """
    if training_rows * np.median(sample.row_lengths()) < MANY_WORDS:
        return False
    counts = tf.unique_with_counts(sample.values).count.numpy()
    lone_words_share = np.sum(counts == 1) / counts.sum()
    word_length = np.mean(tf.strings.length(sample.values, unit="UTF8_CHAR"))
    return bool(lone_words_share <= MOST_LONE_WORDS_SHARE and word_length >= LEAST_WORD_LENGTH)


def ngram_features(texts: TextBatch, longest: Mapping[str, int]) -> dict[str, tf.RaggedTensor]:
    """Hashes [batch, None] for each kind of n-gram in `longest`."""
    return {
        name: word_ngrams(texts.words, length) if name == "word_ngrams" else char_ngrams(texts.tidy, length)
        for name, length in longest.items()
    }


@traced_once
def word_ngrams(words: tf.RaggedTensor, longest: int) -> tf.RaggedTensor:
    return _distinct_ngrams(words.with_values(tf.strings.to_hash_bucket_fast(words.values, 2**62)), longest)


@traced_once
def char_ngrams(tidy_texts: tf.Tensor, longest: int) -> tf.RaggedTensor:
    """Character n-grams, which cross word boundaries and see one space between words and at each end."""
    chunks = split_at_spaces(tidy_texts)
    joined = tf.strings.unsorted_segment_join(chunks.values, row_of_each_value(chunks), tf.size(tidy_texts), " ")
    return _distinct_ngrams(code_points(tf.strings.join([" ", joined, " "])), longest)


def row_of_each_value(lists: tf.RaggedTensor) -> tf.Tensor:
    """The same as `lists.value_rowids()`, in a tenth of its time."""
    ends = lists.row_splits[1:]
    rows_ending_here = tf.math.unsorted_segment_sum(tf.ones_like(ends), ends, tf.size(lists.values) + 1)
    return tf.cumsum(rows_ending_here[:-1])


def _distinct_ngrams(symbols: tf.RaggedTensor, longest: int) -> tf.RaggedTensor:
    """From int64 symbols [batch, None], the hashes of each text's distinct runs of 1 to `longest`: [batch, None]."""
    count = tf.size(symbols.values, tf.int64)
    texts = row_of_each_value(symbols)  # [count]

    # A rolling hash of the run of each length that starts at each symbol: [count, longest].
    padded = tf.pad(symbols.values + 1, [[0, longest]])
    by_length = [padded[:count] * MULTIPLIER]
    for offset in range(1, longest):
        by_length.append((by_length[-1] + padded[offset : count + offset]) * MULTIPLIER)
    hashes = tf.bitwise.bitwise_and(tf.bitwise.right_shift(tf.stack(by_length, axis=1), 64 - HASH_BITS), HASH_MASK)

    # With the text's number above the hash, one `unique` serves the whole batch.
    keys = hashes + texts[:, None] * 2**HASH_BITS
    # A run that passes the end of its text is replaced by its own first symbol, which `unique` then drops.
    symbols_left = tf.gather(symbols.row_splits[1:], texts) - tf.range(count)
    fits = tf.range(longest, dtype=tf.int64) < symbols_left[:, None]
    keys, _ = tf.unique(tf.reshape(tf.where(fits, keys, keys[:, :1]), [-1]))

    text_numbers = tf.range(tf.size(symbols.row_splits, tf.int64))
    splits = tf.searchsorted(tf.bitwise.right_shift(keys, HASH_BITS), text_numbers, out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(tf.bitwise.bitwise_and(keys, HASH_MASK), splits, validate=False)
