"""From the Transform's token ids to the rows of an embedding matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from ...formats.vectors.word_vectors import WordVectors, unit_length
from ...transforms.vocabulary import FIRST_UNKNOWN, Vocabulary


def hash_table(keys: np.ndarray, rows: np.ndarray, default: int) -> tf.lookup.StaticHashTable:
    keys, rows = np.append(keys, -1).astype(np.int64), np.append(rows, default).astype(np.int32)  # it may not be empty
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, rows), default)


@dataclass(frozen=True)
class Lexicon:
    """The rows are padding, the vocabulary, then one for unknown tokens and those of any extra words."""

    feature: str
    size: int
    unknown: tf.lookup.StaticHashTable | None = None
    """None where the tokeniser has an id for everything."""
    vectors: np.ndarray | None = None
    coverage: str = ""

    @classmethod
    def learned(cls, feature: str, vocabulary: Vocabulary) -> "Lexicon":
        unknown = len(vocabulary.tokens) + 1
        return cls(feature, unknown + 1, hash_table(np.zeros(0), np.zeros(0), unknown))

    @classmethod
    def pretrained(
        cls,
        vocabulary: Vocabulary,
        vectors: WordVectors,
        ids_of: Callable[[Sequence[str]], np.ndarray],
        extra_words: int,
        to_unit_length: bool,
        seed: int,
    ) -> "Lexicon":
        """`ids_of` gives the Transform's id of each word, or 0 for one that it would split."""
        ids, place = np.unique(ids_of(vectors.words), return_index=True)
        known, extra = (ids > 0) & (ids < FIRST_UNKNOWN), np.flatnonzero(ids >= FIRST_UNKNOWN)
        extra = extra[np.argsort(place[extra])][:extra_words]
        source = unit_length(vectors.matrix) if to_unit_length else vectors.matrix

        unknown, counts = len(vocabulary.tokens) + 1, vocabulary.counts
        spread = source.std() if len(source) else 0.1
        own = np.random.default_rng(seed).normal(0, spread, (unknown + 1, source.shape[1])).astype(np.float32)
        own = unit_length(own) if to_unit_length else own
        own[[0, unknown]] = 0
        own[ids[known]] = source[place[known]]
        matrix = np.concatenate([own, source[place[extra]]])
        share = counts[ids[known] - 1].sum() / max(counts.sum(), 1)
        coverage = (
            f"The vectors cover {known.sum():,} of the {len(counts):,} training words, which make "
            f"{share:.1%} of the text, and add {len(extra):,} more for serving."
        )
        table = hash_table(ids[extra], unknown + 1 + np.arange(len(extra)), unknown)
        return cls("word", len(matrix), table, matrix, coverage)

    def rows(self, ids: tf.Tensor) -> tf.Tensor:
        own = tf.cast(ids, tf.int32)
        return own if self.unknown is None else tf.where(ids < FIRST_UNKNOWN, own, self.unknown.lookup(ids))
