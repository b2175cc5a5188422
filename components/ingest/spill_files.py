"""The temporary files that rows are shuffled through.

A file's rows are in the order of a hash, so each of its row groups is a partition that can be read alone.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...formats import storage

SPILL_BYTES = 32 << 20
"""How much goes in one file."""
_ROW_GROUP_BYTES = 1 << 19

Key = Literal["family", "digest"]
"""The column of hashes that rows are partitioned by."""


class HashRange(NamedTuple):
    """The 64-bit hashes from `low` to `high`, both included. By default, all of them."""

    low: int = 0
    high: int = 2**64 - 1

    def divide(self, count: int) -> list["HashRange"]:
        """Cut the range into equal parts."""
        size = self.high + 1 - self.low
        starts = [self.low + part * size // count for part in range(count + 1)]
        return [HashRange(starts[part], starts[part + 1] - 1) for part in range(count)]

    def overlaps(self, other: "HashRange") -> bool:
        return self.low <= other.high and other.low <= self.high

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        """Which of the uint64 hashes [rows] lie in the range."""
        return (np.uint64(self.low) <= hashes) & (hashes <= np.uint64(self.high))


class SpillFile(NamedTuple):
    path: str
    bytes: int
    hashes: HashRange
    """No row of the file lies outside this range."""


@dataclass(frozen=True)
class SpilledRows:
    """The rows of some spill files whose key lies in one range: all that a worker needs to read them."""

    paths: list[str]
    key: Key
    hashes: HashRange

    def read(self, *, texts: bool = True) -> pa.Table:
        tables = []
        for path in self.paths:
            with storage.open_file(path) as file:
                parquet = pq.ParquetFile(file)
                columns = [name for name in parquet.schema_arrow.names if texts or name != "text"]
                groups = self._row_groups(parquet)
                table = parquet.read_row_groups(groups, columns) if groups else _no_rows(parquet, columns)
            tables.append(_rows_where(table, self.hashes.holds(table[self.key].to_numpy())))
        return pa.concat_tables(tables)

    def _row_groups(self, parquet: pq.ParquetFile) -> list[int]:
        """Those that may hold a wanted row."""
        if not parquet.metadata.num_rows:
            return []
        column = parquet.schema_arrow.names.index(self.key)
        bounds = (
            parquet.metadata.row_group(group).column(column).statistics for group in range(parquet.num_row_groups)
        )
        return [group for group, keys in enumerate(bounds) if self.hashes.overlaps(HashRange(keys.min, keys.max))]


def write_spill_file(path: str, rows: pa.Table, key: Key, hashes: HashRange) -> SpillFile:
    """Partition rows by a key that lies within `hashes`, and write them. Rows with equal keys keep their order."""
    rows = rows.take(rows[key].to_numpy().argsort(kind="stable"))
    group_rows = max(1, rows.num_rows * _ROW_GROUP_BYTES // max(rows.nbytes, 1))
    with storage.create_file(path) as file:
        pq.write_table(
            rows, file, group_rows, use_dictionary=["file"], compression="none", write_statistics=["family", "digest"]
        )
    return SpillFile(path, rows.nbytes, hashes)


def _no_rows(parquet: pq.ParquetFile, columns: list[str]) -> pa.Table:
    return parquet.schema_arrow.empty_table().select(columns)


def _rows_where(rows: pa.Table, wanted: np.ndarray) -> pa.Table:
    """The rows that a mask marks. They are neighbours if the file is in the key's order, and then need no copying."""
    places = np.flatnonzero(wanted)
    are_neighbours = len(places) and places[-1] - places[0] == len(places) - 1
    return rows.slice(places[0], len(places)) if are_neighbours else rows.filter(wanted)
