"""Unicode normalisation in core TensorFlow ops, which have none of their own."""

import functools
import unicodedata

import numpy as np
import tensorflow as tf

PLAIN = r"[\t\n\r -~]*"
ODD_SPACE = r"[^\P{Z} ]|[\p{Cc}\x{200B}]"
INVISIBLE = r"\p{Cf}"
LONGEST_DECOMPOSITION = 4
LAST_DECOMPOSABLE = 0x2FA1D


def normalize(texts: tf.Tensor, lowercase: bool, tidy: bool = False) -> tf.Tensor:
    """Texts [batch] in NFD, so that composed and decomposed accents agree. A bad byte becomes U+FFFD.

    `tidy` also turns every kind of space and control character into an ASCII space, and drops invisible marks.
    """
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
    composed, expansions, marks, mark_classes = _unicode_tables()
    splits, points = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8")

    entry = _find(composed, points)
    parts = tf.gather(expansions, entry)
    parts = tf.concat([tf.where(entry > 0, parts[:, 0], points)[:, None], parts[:, 1:]], 1)
    used = parts >= 0
    ends = tf.cumsum(tf.reduce_sum(tf.cast(used, tf.int64), 1))
    splits, points = tf.gather(tf.pad(ends, [[1, 0]]), splits), tf.boolean_mask(parts, used)

    # Marks on one letter go in order of combining class, whichever order they were typed in.
    classes = tf.gather(mark_classes, _find(marks, points))
    row = tf.ragged.row_splits_to_segment_ids(splits)
    rank = (tf.cumsum(tf.cast(classes == 0, tf.int64)) + row) * 256 + classes
    points = tf.cond(
        tf.reduce_any(rank[1:] < rank[:-1]), lambda: tf.gather(points, tf.argsort(rank, stable=True)), lambda: points
    )
    return tf.raw_ops.UnicodeEncode(input_values=points, input_splits=splits, output_encoding="UTF-8")


def _find(table: np.ndarray, points: tf.Tensor) -> tf.Tensor:
    """Each code point's place in a sorted table that starts with -1, or 0 where it is absent."""
    place = tf.searchsorted(table, points, side="right") - 1
    return tf.where(tf.gather(table, place) == points, place, 0)


@functools.cache
def _unicode_tables() -> tuple[np.ndarray, ...]:
    expansions, classes = {-1: [-1] * LONGEST_DECOMPOSITION}, {-1: 0}
    for point in range(LAST_DECOMPOSABLE + 1):
        character = chr(point)
        if (parts := unicodedata.normalize("NFD", character)) != character:
            expansions[point] = [*map(ord, parts)] + [-1] * (LONGEST_DECOMPOSITION - len(parts))
        if combining := unicodedata.combining(character):
            classes[point] = combining
    return (
        np.array(list(expansions), np.int32),
        np.array(list(expansions.values()), np.int32),
        np.array(list(classes), np.int32),
        np.array(list(classes.values()), np.int64),
    )
