"""Transformed rows, streamed from disk and cut into batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ...outcomes import label_matrix

POOL_BYTES = 48 << 20
BATCHES_PER_BUCKET = 16
Lists = tuple[np.ndarray, np.ndarray]
"""A list of ids for each row: all the values, and the offsets where each row's start."""
Batch = dict[str, Lists | np.ndarray]


def as_lists(column: pa.Array | pa.ChunkedArray) -> Lists:
    lengths = pc.list_value_length(column).to_numpy()
    return pc.list_flatten(column).to_numpy().astype(np.int64), np.append(0, lengths.cumsum())


@dataclass(frozen=True)
class Rows:
    read: Callable[[list[str]], Iterable[pa.Table]]
    """Yields the named columns a piece at a time. The rows are already in random order."""
    labels: Sequence[str]
    limit: int | None = None

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(lambda columns: (pool for part in (self, other) for pool in part.pools(columns)), self.labels)

    def first(self, count: int) -> Self:
        return replace(self, limit=count)

    def pools(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """As many rows at a time as are worth shuffling together. `labels` and `weight` always come along."""
        pieces: list[pa.Table] = []
        left = self.limit
        for piece in self.read(list(dict.fromkeys([*columns, "labels", "weight"]))):
            pieces.append(piece[:left])
            if left is not None and (left := left - len(pieces[-1])) == 0:
                break
            if sum(piece.nbytes for piece in pieces) > POOL_BYTES:
                yield pa.concat_tables(pieces)
                pieces = []
        if pieces:
            yield pa.concat_tables(pieces)

    def truth(self) -> sparse.csr_array:
        return sparse.vstack([label_matrix(pool["labels"], self.labels) for pool in self.pools([])], format="csr")

    def batches(
        self, features: Sequence[str], size: int, bucketed: bool, random: np.random.Generator
    ) -> Iterator[Batch]:
        """One shuffled pass. `bucketed` puts rows of like length together, so that little work goes on padding."""
        for pool in self.pools(features):
            order = random.permutation(len(pool))
            if bucketed:
                lengths = pc.list_value_length(pool[features[0]]).to_numpy()[order]
                order = order[np.lexsort((lengths, np.arange(len(pool)) // (size * BATCHES_PER_BUCKET)))]
            pool = pool.take(order)
            truth, weight = label_matrix(pool["labels"], self.labels), pool["weight"].to_numpy()
            columns = {name: as_lists(pool[name]) for name in features}
            columns["labels"] = truth.indices.astype(np.int64), truth.indptr.astype(np.int64)
            for start in random.permutation(np.arange(0, len(pool), size)):
                yield {"weight": weight[start : start + size], **cut(columns, start, start + size)}


def cut(columns: dict[str, Lists], start: int, end: int) -> dict[str, Lists]:
    pieces = {}
    for name, (values, offsets) in columns.items():
        own = offsets[start : end + 1]
        pieces[name] = values[own[0] : own[-1]], own - own[0]
    return pieces
