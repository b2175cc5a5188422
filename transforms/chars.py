"""Characters as ids: inside the Transform graph, and from Python with `encode` and `decode`."""

import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from .normalize import normalize

ASCII_SYMBOLS = 129
"""Code point + 1, and 0 for the end of a text and for padding."""


def code_points(texts: tf.Tensor) -> tf.RaggedTensor:
    """Texts [batch] to int64 code points [batch, None]."""
    splits, points = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8")
    return tf.RaggedTensor.from_row_splits(tf.cast(points, tf.int64), splits, validate=False)


def split_chars(texts: tf.Tensor) -> tf.RaggedTensor:
    """Texts [batch] to the code points of their NFD form, in their own case: [batch, None]."""
    return code_points(normalize(texts, lowercase=False))


def ascii_ids(points: tf.RaggedTensor) -> tf.RaggedTensor:
    """Code points to ids. A character outside ASCII reads as a question mark."""
    return points.with_values(tf.where(points.values < ASCII_SYMBOLS - 1, points.values, ord("?")) + 1)


def encode(texts: Sequence[str], alphabet: str | None = None) -> list[list[int]]:
    """Ids as the Transform graph gives them, each text ended and padded with 0.

    `alphabet` is a learned one, from `vocabulary.read_alphabet`; the id after its last symbol means unknown.
    """
    points = split_chars(tf.constant(texts, tf.string))
    if alphabet is None:
        rows = ascii_ids(points).to_list()
    else:
        ids = {ord(symbol): place for place, symbol in enumerate(alphabet, 1)}
        rows = [[ids.get(point, len(alphabet) + 1) for point in row] for row in points.to_list()]
    width = max(map(len, rows), default=0) + 1
    return [row + [0] * (width - len(row)) for row in rows]


def decode(rows: Sequence[Sequence[int]], alphabet: str | None = None) -> list[str]:
    """The texts that `encode` gave these ids for. An unknown character comes back as U+FFFD."""
    symbols = "".join(map(chr, range(ASCII_SYMBOLS - 1))) if alphabet is None else alphabet + "\ufffd"
    return [unicodedata.normalize("NFC", "".join(symbols[min(i, len(symbols)) - 1] for i in row if i)) for row in rows]
