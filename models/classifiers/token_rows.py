"""From a tokeniser's ids to the rows of an embedding matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import tensorflow as tf

from ...config.sections.vectors import VectorSettings
from ...formats.vectors import WordVectors
from ...formats.vectors.arrays import unit_length
from ...formats.vectors.subwords import Subwords
from ...transforms.tokenizer import FIRST_UNKNOWN, IdRange
from ...transforms.vocabulary import Vocabulary
from ..word2vec.export.speller import Speller


def hash_table(keys: np.ndarray, rows: np.ndarray, default: int) -> tf.lookup.StaticHashTable:
    """A look-up from int64 keys to int32 rows."""
    # TensorFlow refuses an empty table, so add a key that nothing has.
    keys, rows = np.append(keys, -1).astype(np.int64), np.append(rows, default).astype(np.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, rows), default)


@dataclass(frozen=True)
class TokenRows:
    """The matrix has a row for each of the tokeniser's ids, then one for unknown tokens and one for each extra word.

    Padding is always row 0. If the tokeniser pads with another id, that id and 0 swap rows.
    """

    feature: str
    size: int
    unknown_rows: tf.lookup.StaticHashTable
    """For the ids of tokens outside the vocabulary."""
    pad_id: int = 0
    vectors: np.ndarray | None = None
    """Pretrained values [size, dim]."""
    coverage: str = ""
    """A sentence for the user on how many words have a pretrained vector."""
    speller: Speller | None = None
    """If there is one, a word without a row gets `spelt_vectors` in place of the row for unknown tokens."""
    unit_length: bool = False
    """Whether the vectors were scaled to length 1."""

    @classmethod
    def without_vectors(cls, feature: str, ids: IdRange, pad_id: int = 0) -> Self:
        no_extra_words = hash_table(np.zeros(0), np.zeros(0), default=ids.size)
        return cls(feature, ids.size + ids.has_unknown, no_extra_words, pad_id)

    @classmethod
    def with_vectors(
        cls,
        vocabulary: Vocabulary,
        vectors: WordVectors,
        ids_of: Callable[[Sequence[str]], np.ndarray],
        settings: VectorSettings,
        seed: int,
        has_spellings: bool = False,
    ) -> Self:
        """Rows for words, started from pretrained vectors.

        `ids_of` gives the word tokeniser's id of each word, or 0 for one that it would split. `has_spellings` says
        whether the Transform passes on how unknown words are spelt.
        """
        # Where several spellings share an id, the first in the file counts.
        ids, places_in_file = np.unique(ids_of(vectors.words), return_index=True)
        known = np.flatnonzero((ids > 0) & (ids < FIRST_UNKNOWN))
        extra = np.flatnonzero(ids >= FIRST_UNKNOWN)
        extra = extra[np.argsort(places_in_file[extra])][: settings.extra_words]

        pretrained = unit_length(vectors.matrix) if settings.unit_length else vectors.matrix
        unknown_row = len(vocabulary.tokens) + 1
        # A word of the vocabulary that the file lacks starts at random, on the file's scale.
        spread = pretrained.std() if len(pretrained) else 0.1
        own = np.random.default_rng(seed).normal(0, spread, (unknown_row + 1, pretrained.shape[1])).astype(np.float32)
        if vectors.subwords:  # or, better, from its spelling
            lacking = np.setdiff1d(np.arange(1, unknown_row), ids[known])
            own[lacking] = vectors.subwords.vectors([vocabulary.tokens[row - 1] for row in lacking])
        own = unit_length(own) if settings.unit_length else own
        own[[0, unknown_row]] = 0
        own[ids[known]] = pretrained[places_in_file[known]]
        matrix = np.concatenate([own, pretrained[places_in_file[extra]]])

        covered_share = vocabulary.counts[ids[known] - 1].sum() / max(vocabulary.counts.sum(), 1)
        coverage = (
            f"The vectors cover {len(known):,} of the vocabulary's {len(vocabulary.tokens):,} words "
            f"({covered_share:.1%} of their uses), and add {len(extra):,} more."
        )
        if vectors.subwords and len(lacking):
            coverage += f" The other {len(lacking):,} get a vector from their spelling."
        unknown_rows = hash_table(ids[extra], unknown_row + 1 + np.arange(len(extra)), default=unknown_row)
        rows = cls("word", len(matrix), unknown_rows, 0, matrix, coverage, unit_length=settings.unit_length)
        if vectors.subwords and has_spellings:
            return rows.with_subwords(vectors.subwords.commonest(settings.ngrams))
        return rows

    def with_subwords(self, subwords: Subwords) -> Self:
        """The same rows, with a speller for the words that have none."""
        speller = Speller(subwords.matrix.shape[1])
        speller.fill(subwords, *subwords.typical.offset_and_scale())
        note = f"Any unknown word gets a vector from {len(subwords.ngrams):,} character n-grams."
        return replace(self, speller=speller, coverage=f"{self.coverage} {note}")

    def rows_of(self, ids: tf.Tensor) -> tf.Tensor:
        """The int32 row of each token [n]. Padding is not among them."""
        rows = tf.where(ids < FIRST_UNKNOWN, tf.cast(ids, tf.int32), self.unknown_rows.lookup(ids))
        return tf.where(ids == 0, self.pad_id, rows) if self.pad_id else rows

    def spelt_vectors(self, words: tf.Tensor) -> tf.Tensor:
        """[n, dim]: the vectors that the spellings of words [n] give, on the scale of the rows."""
        assert self.speller
        vectors = self.speller(words)
        return tf.math.l2_normalize(vectors, axis=1) if self.unit_length else vectors
