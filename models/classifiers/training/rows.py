"""Transformed rows with their targets, streamed from disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from scipy import sparse

from ...encoders.encoding import ENCODING
from ...outcomes import label_matrix

POOL_BYTES = 48 << 20
"""A pool is as many rows as are held in memory, and shuffled, together."""


class ValueLists(NamedTuple):
    """A feature's list of values for each of some rows, as NumPy arrays or as tensors."""

    values: np.ndarray
    offsets: np.ndarray
    """[rows + 1]: where each row's values start."""

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> Self:
        lengths = pc.list_value_length(column).to_numpy()
        values = pc.list_flatten(column).to_numpy()
        return cls(values.astype(np.float32 if values.dtype.kind == "f" else np.int64), np.append(0, lengths.cumsum()))

    def ragged(self, start: tf.Tensor | int = 0, end: tf.Tensor | None = None) -> tf.RaggedTensor:
        """Rows `start` to `end`, or all of them, as [rows, None]."""
        offsets = self.offsets[start : None if end is None else end + 1]
        values = self.values[offsets[0] : offsets[-1]]
        return tf.RaggedTensor.from_row_splits(values, offsets - offsets[0], validate=False)


ID_LISTS_SPEC = ValueLists(tf.TensorSpec([None], tf.int64), tf.TensorSpec([None], tf.int64))


def feature_specs(features: Sequence[str]) -> dict[str, ValueLists]:
    """What TensorFlow must be told about each feature's lists. An encoding is numbers, and all else is ids."""
    numbers = ID_LISTS_SPEC._replace(values=tf.TensorSpec([None]))
    return {name: numbers if name == ENCODING else ID_LISTS_SPEC for name in features}


@dataclass(frozen=True)
class LabelledRows:
    """Rows that can be read again and again, already in random order.

    Beside its features, a row has a `weight` and a list of `labels`. Soft labels also have `targets`, a list with a
    number from 0 to 1 for each of those labels. Without that column each label counts as 1.
    """

    read: Callable[[list[str]], Iterable[pa.Table]]
    """Yields the rows a piece at a time, with those of the named columns that they have."""
    labels: Sequence[str]
    limit: int | None = None

    def __add__(self, other: "LabelledRows") -> "LabelledRows":
        def read_both(columns: list[str]) -> Iterator[pa.Table]:
            yield from self.pools(columns)
            yield from other.pools(columns)

        return LabelledRows(read_both, self.labels)

    def first(self, count: int) -> Self:
        return replace(self, limit=count)

    def where(self, wanted: np.ndarray) -> "LabelledRows":
        """The rows that a mask [rows] marks."""

        def read_wanted(columns: list[str]) -> Iterator[pa.Table]:
            start = 0
            for pool in self.pools(columns):
                yield pool.filter(wanted[start : start + len(pool)])
                start += len(pool)

        return LabelledRows(read_wanted, self.labels)

    def pools(self, features: Sequence[str] = ()) -> Iterator[pa.Table]:
        """The rows a pool at a time, with these features and with `labels`, `targets` and `weight`."""
        columns = list(dict.fromkeys([*features, "labels", "targets", "weight"]))
        pieces: list[pa.Table] = []
        rows_left, held_bytes = self.limit, 0
        for piece in self.read(columns):
            pieces.append(_with_targets(piece[:rows_left]).select(columns))
            if rows_left is not None:
                rows_left -= len(pieces[-1])
            if rows_left == 0:
                break
            held_bytes += pieces[-1].nbytes
            if held_bytes > POOL_BYTES:
                yield pa.concat_tables(pieces)
                pieces, held_bytes = [], 0
        if pieces:
            yield pa.concat_tables(pieces)

    def targets_of(self, pool: pa.Table) -> sparse.csr_array:
        """What the rows of a pool are trained towards: float32 [rows, labels]."""
        return label_matrix(pool["labels"], self.labels, pc.list_flatten(pool["targets"]).to_numpy())

    def truth(self) -> sparse.csr_array:
        """Which labels each row has, for rows that judge a model: 0 or 1, [rows, labels]."""
        return sparse.vstack([label_matrix(pool["labels"], self.labels) for pool in self.pools()], format="csr")

    def totals(self) -> tuple[int, float]:
        """The number of rows, and the sum of their weights."""
        count, weight = 0, 0.0
        for pool in self.pools():
            count += len(pool)
            weight += pool["weight"].to_numpy().sum(dtype=float)
        return count, weight


def _with_targets(piece: pa.Table) -> pa.Table:
    if "targets" in piece.column_names:
        return piece
    offsets = np.append(0, pc.list_value_length(piece["labels"]).to_numpy().cumsum()).astype(np.int32)
    return piece.append_column("targets", pa.ListArray.from_arrays(offsets, np.ones(offsets[-1], np.float32)))
