"""Unicode normalisation in core TensorFlow ops, which have none of their own."""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from .tracing import traced_once

PLAIN = r"[\t\n\r -~]*"
ODD_SPACE = r"[^\P{Z} ]|[\p{Cc}\x{200B}]"
INVISIBLE = r"\p{Cf}"
LONGEST_DECOMPOSITION = 4
LAST_DECOMPOSABLE = 0x2FA1D
SYLLABLES = range(0xAC00, 0xD7A4)
"""Of Hangul. Their parts follow from arithmetic, and in the table they would add 200 KB to every export."""
FIRST_LEAD, FIRST_VOWEL, NO_TAIL, VOWELS, TAILS = 0x1100, 0x1161, 0x11A7, 21, 28


@traced_once
def normalize(texts: tf.Tensor, lowercase: bool, tidy: bool = False) -> tf.Tensor:
    """Texts [batch] in NFD, so that composed and decomposed accents agree. A bad byte becomes U+FFFD.

    `tidy` also turns every kind of space and control character into an ASCII space, and drops invisible marks.
    """
    # Most texts are plain ASCII, and skip the slow way.
    rows = tf.where(~tf.strings.regex_full_match(texts, PLAIN))
    plain = tf.strings.lower(texts) if lowercase else texts

    def with_other_rows() -> tf.Tensor:
        others = tf.gather_nd(texts, rows)
        if tidy:
            others = tf.strings.regex_replace(tf.strings.regex_replace(others, ODD_SPACE, " "), INVISIBLE, "")
        others = _decompose(others)
        if lowercase:
            others = tf.strings.lower(others, encoding="utf-8")
        return tf.tensor_scatter_nd_update(plain, rows, others)

    return tf.cond(tf.size(rows) > 0, with_other_rows, lambda: plain)


def _decompose(texts: tf.Tensor) -> tf.Tensor:
    """Texts [batch] in NFD."""
    tables = _UnicodeTables(*map(tf.constant, _unicode_tables()))  # so that the graph holds each only once
    splits, points = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8")

    # Replace each composed character by its parts.
    entries = _find(tables.composed, points)
    parts = tf.gather(tables.parts, entries)  # [points, LONGEST_DECOMPOSITION], filled up with 0
    first_parts = tf.where(entries > 0, parts[:, 0], points)
    parts = tf.concat([first_parts[:, None], parts[:, 1:]], axis=1)
    is_syllable = (points >= SYLLABLES.start) & (points < SYLLABLES.stop)
    parts = tf.where(is_syllable[:, None], _parts_of_syllables(points), parts)
    is_part = parts >= [0] + [1] * (LONGEST_DECOMPOSITION - 1)  # only a first part can be the character 0
    parts_before = tf.pad(tf.cumsum(tf.math.count_nonzero(is_part, axis=1)), [[1, 0]])  # [points + 1]
    splits, points = tf.gather(parts_before, splits), tf.boolean_mask(parts, is_part)

    # Marks on one letter go in order of combining class, whichever order they were typed in.
    classes = tf.gather(tables.mark_classes, _find(tables.marks, points))  # 0 for a letter, else under 256
    letters = tf.cumsum(tf.cast(classes == 0, tf.int64)) + tf.ragged.row_splits_to_segment_ids(splits)
    rank = letters * 256 + classes
    out_of_order = tf.reduce_any(rank[1:] < rank[:-1])
    points = tf.cond(out_of_order, lambda: tf.gather(points, tf.argsort(rank, stable=True)), lambda: points)
    return tf.raw_ops.UnicodeEncode(input_values=points, input_splits=splits, output_encoding="UTF-8")


def _parts_of_syllables(points: tf.Tensor) -> tf.Tensor:
    """Hangul syllables [points] to their leading consonant, vowel and any tail: [points, LONGEST_DECOMPOSITION]."""
    numbers = points - SYLLABLES.start
    leads, vowels, tails = numbers // (VOWELS * TAILS), numbers // TAILS % VOWELS, numbers % TAILS
    parts = [FIRST_LEAD + leads, FIRST_VOWEL + vowels, tf.where(tails > 0, NO_TAIL + tails, 0), tf.zeros_like(points)]
    return tf.stack(parts, axis=1)


def _find(table: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
    """Each code point's place in a sorted table that starts with -1, or 0 where it is absent."""
    place = tf.searchsorted(table, points, side="right") - 1
    return tf.where(tf.gather(table, place) == points, place, 0)


class _UnicodeTables(NamedTuple):
    """Two sorted lists of code points, and what belongs to each. The first entry stands for any other point."""

    composed: np.ndarray
    parts: np.ndarray
    marks: np.ndarray
    mark_classes: np.ndarray


@functools.cache
def _unicode_tables() -> _UnicodeTables:
    expansions, classes = {-1: [0] * LONGEST_DECOMPOSITION}, {-1: 0}
    for point in range(LAST_DECOMPOSABLE + 1):
        character = chr(point)
        if (parts := unicodedata.normalize("NFD", character)) != character and point not in SYLLABLES:
            expansions[point] = [*map(ord, parts)] + [0] * (LONGEST_DECOMPOSITION - len(parts))
        if combining := unicodedata.combining(character):
            classes[point] = combining
    return _UnicodeTables(
        np.array(list(expansions), np.int32),
        np.array(list(expansions.values()), np.int32),
        np.array(list(classes), np.int32),
        np.array(list(classes.values()), np.int64),
    )
