"""Exact counts of more distinct things than memory holds. What does not fit goes to files, divided by a hash."""

import math
import uuid
from collections.abc import Iterable, Iterator

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems

MOST_HELD_ROWS = 2_000_000
PARTS = 64
"""A file has this many parts, and equal hashes are in the same part of every file."""
HASHES = 2**62
SEVERAL_TEXTS = -1
"""Stands in place of the hash of the one text that holds a thing."""


def count_in_batch(things: tf.Tensor, text_hashes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
    """Count things [n], given the hash of each one's text [n], so that Beam need not handle them one by one.

    Returns the distinct things, each thing's place among those [n], and their `count` and `only_text` for a Tally.
    """
    distinct, places, counts = tf.unique_with_counts(things, out_idx=tf.int64)
    lowest = tf.math.unsorted_segment_min(text_hashes, places, tf.size(distinct))
    highest = tf.math.unsorted_segment_max(text_hashes, places, tf.size(distinct))
    return distinct, places, counts, tf.where(lowest == highest, lowest, SEVERAL_TEXTS)


class Tally:
    """Adds up tables in which a row says how often a thing occurs.

    Their columns are `count`; `only_text`, the hash of the one text that holds the thing, or SEVERAL_TEXTS; the thing's
    `hash`, from 0 to HASHES, by which things are told apart; and any others that describe it.
    """

    def __init__(self, folder: str, depth: int = 0) -> None:
        """Its files go in `folder`. `depth` says which of a hash's digits, in base PARTS, divides them."""
        self._folder, self._depth = folder, depth
        self._held: list[pa.Table] = []
        self._files: list[str] = []
        self._held_rows = self._filed_rows = 0

    def add(self, table: pa.Table) -> None:
        self._held.append(table)
        self._held_rows += len(table)
        if self._held_rows > MOST_HELD_ROWS:
            self._sum_held()
            if self._held_rows > MOST_HELD_ROWS // 2:
                self._write_held()

    def merge(self, other: "Tally") -> None:
        self._files += other._files
        self._filed_rows += other._filed_rows
        for table in other._held:
            self.add(table)

    def totals(self) -> Iterator[pa.Table]:
        """Tables of bounded size, which together have one row for each distinct thing."""
        if not self._files:
            yield from [_summed(self._held)] if self._held else []
            return
        held_parts = self._parts_of(pa.concat_tables(self._held)) if self._held else []
        # Each round opens every file, so there are at most PARTS. One that is still too large divides itself again.
        rounds = min(PARTS, math.ceil(2 * (self._filed_rows + self._held_rows) / MOST_HELD_ROWS))
        for parts in np.array_split(np.arange(PARTS), rounds):
            finer = Tally(self._folder, self._depth + 1)
            for table in self._read_parts(parts.tolist()):
                finer.add(table)
            for part in parts if held_parts else []:
                finer.add(pa.table(held_parts[part]))
            yield from finer.totals()

    def _sum_held(self) -> None:
        self._held = [_summed(self._held)]
        self._held_rows = len(self._held[0])

    def _write_held(self) -> None:
        (table,), path = self._held, f"{self._folder}/{uuid.uuid4().hex}.arrow"
        with FileSystems.create(path) as file, pa.ipc.new_file(file, table.schema) as writer:
            for part in self._parts_of(table):
                writer.write_batch(part)
        self._files.append(path)
        self._filed_rows += len(table)
        self._held, self._held_rows = [], 0

    def _read_parts(self, parts: list[int]) -> Iterator[pa.Table]:
        for path in self._files:
            with FileSystems.open(path) as file:
                reader = pa.ipc.open_file(file)
                yield pa.Table.from_batches(map(reader.get_batch, parts))

    def _parts_of(self, table: pa.Table) -> list[pa.RecordBatch]:
        part_of_row = (table["hash"].to_numpy() // PARTS**self._depth % PARTS).astype(np.uint8)
        order = np.argsort(part_of_row, kind="stable")
        rows = pa.record_batch([column.combine_chunks().take(order) for column in table.columns], schema=table.schema)
        sizes = np.bincount(part_of_row, minlength=PARTS)
        return [rows.slice(end - size, size) for end, size in zip(sizes.cumsum(), sizes, strict=True)]


class Count(beam.CombineFn):
    """Makes one Tally of batches, each a tuple of arrays with these columns."""

    def __init__(self, columns: pa.Schema, folder: str) -> None:
        self.columns, self.folder = columns, folder

    def create_accumulator(self) -> Tally:
        return Tally(self.folder)

    def add_input(self, tally: Tally, batch: tuple[np.ndarray, ...]) -> Tally:
        tally.add(pa.table(list(batch), schema=self.columns))
        return tally

    def merge_accumulators(self, tallies: Iterable[Tally]) -> Tally:
        merged = Tally(self.folder)
        for tally in tallies:
            merged.merge(tally)
        return merged

    def extract_output(self, tally: Tally) -> Tally:
        return tally


def _summed(tables: list[pa.Table]) -> pa.Table:
    """The same columns, with one row for each thing."""
    rows = pa.concat_tables(tables)
    numbered = rows.append_column("row", pa.array(np.arange(len(rows))))
    wanted = [("row", "min"), ("count", "sum"), ("only_text", "min_max")]
    sums = numbered.group_by("hash", use_threads=False).aggregate(wanted)
    lowest, highest = sums["only_text_min_max"].flatten()
    totals = {"count": sums["count_sum"], "only_text": pc.if_else(pc.equal(lowest, highest), lowest, SEVERAL_TEXTS)}
    things = {name: rows[name].take(sums["row_min"]) for name in rows.column_names if name not in totals}
    return pa.table(things | totals, schema=rows.schema)
