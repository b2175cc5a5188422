"""The ledger: each row's digests and labels without its text, which lets a later run see what changed in the data.

It has these columns, with a row for each row of the data:

    family, digest   uint64 hashes of the text; `family` also ignores punctuation and ids
    labels           the row's labels, sorted and joined by JOINER, as a category
    trained          whether it was a training or validation row
    recent           only once it is kept with a version: whether the version before that one lacked the text
    row, file, line  only until then: the row's number, and where it came from

A ledger stays on disk, and is read a range of hashes at a time, as a data frame.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ....formats.workspace_files import LEDGER_JOINER as JOINER
from ...ingest.spill_files import HashRange, Key

HASHES = ["family", "digest"]
COLUMNS = [*HASHES, "labels", "trained"]
PART_ROWS = 250_000
"""About how many rows of a ledger are in memory at a time."""

Piece = Callable[[list[str] | None], pa.Table]
"""Reads the named columns, or all, of some rows whose families are close together."""
Rows: TypeAlias = pd.DataFrame | pa.Table


class _Extent(NamedTuple):
    """What is known of some rows without reading them again."""

    rows: int
    families: HashRange
    is_exact: bool
    """Whether each family is the row's digest, as when ingestion finds a few templates that differ only by ids."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        families, digests = (rows[name].to_numpy() for name in HASHES)
        bounds = HashRange(int(families.min(initial=HashRange().high)), int(families.max(initial=0)))
        return cls(len(rows), bounds, bool((families == digests).all()))


@dataclass(frozen=True)
class Ledger:
    pieces: Sequence[Piece]

    @classmethod
    def open(cls, path: Path) -> Self:
        """The ledger that is kept with a version. It is read through once, so that any damage shows now."""
        file = pq.ParquetFile(path, read_dictionary=["labels"])
        pieces = [partial(file.read_row_group, group) for group in range(file.num_row_groups)]
        for read in pieces:
            read([*COLUMNS, "recent"])
        return cls(pieces)

    def __len__(self) -> int:
        return sum(extent.rows for extent in self._extents)

    def holds(self, rows: Rows, *, trained_only: bool = False) -> np.ndarray:
        """[rows]: whether each row's text is in the ledger, or among its training and validation rows."""
        wanted, found = _Extent.of(rows), np.zeros(len(rows), bool)
        for read, extent in zip(self.pieces, self._extents, strict=True):
            # A text has one family, unless only one side took digests for families.
            if extent.families.overlaps(wanted.families) or extent.is_exact != wanted.is_exact:
                piece = read([*HASHES, "trained"])
                found |= occur_in(rows, piece.filter(piece["trained"]) if trained_only else piece)
        return found

    def parts(self) -> Iterator[pd.DataFrame]:
        """All the rows, a range of families at a time."""
        for hashes in _ranges_for(len(self)):
            yield self._part("family", hashes)

    def parts_beside(self, other: "Ledger") -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """All the rows of both ledgers, in pairs of parts such that a text is in one pair only."""
        key: Key = "family" if self._is_exact == other._is_exact else "digest"
        for hashes in _ranges_for(max(len(self), len(other))):
            yield self._part(key, hashes), other._part(key, hashes)

    def _part(self, key: Key, hashes: HashRange) -> pd.DataFrame:
        near = [
            read
            for read, extent in zip(self.pieces, self._extents, strict=True)
            if extent.families.overlaps(hashes) or (key == "digest" and not extent.is_exact)
        ]
        pieces = (read(None) for read in near or self.pieces[:1])  # a part with no rows still needs its columns
        return pa.concat_tables(piece.filter(hashes.holds(piece[key].to_numpy())) for piece in pieces).to_pandas()

    @cached_property
    def _extents(self) -> list[_Extent]:
        return [_Extent.of(read(HASHES)) for read in self.pieces]

    @property
    def _is_exact(self) -> bool:
        return all(extent.is_exact for extent in self._extents)


def _ranges_for(rows: int) -> list[HashRange]:
    return HashRange().divide(math.ceil(max(rows, 1) / PART_ROWS))


def distinct_texts(ledger: pd.DataFrame) -> pd.DataFrame:
    """A row for each text, in order of family. Where its copies disagree, one with their commonest labels."""
    family, labels = ledger["family"].to_numpy(), ledger["labels"]
    copies = ledger.groupby(["family", "labels"], observed=True, sort=False)["digest"].transform("size").to_numpy()
    alphabetical = labels.cat.reorder_categories(sorted(labels.cat.categories)).cat.codes.to_numpy()
    order = np.lexsort((ledger["digest"].to_numpy(), alphabetical, -copies, family))
    _, firsts = np.unique(family[order], return_index=True)
    return ledger.iloc[order[firsts]]


def occur_in(rows: Rows, others: Rows) -> np.ndarray:
    """[rows]: whether each row's text is among the others.

    Digests count too, as ingestion gives up on families when the data is a few templates that differ only by ids.
    """
    found = [pd.Index(rows[name].to_numpy()).isin(others[name].to_numpy()) for name in HASHES]
    return np.any(found, axis=0)


def places_in(rows: Rows, others: Rows) -> np.ndarray:
    """[rows]: the place of each row's text among the others, or -1. As in `occur_in`, either hash may match."""
    places = np.full(len(rows), -1)
    for column in HASHES:
        keys, firsts = np.unique(others[column].to_numpy(), return_index=True)
        found = pd.Index(keys).get_indexer(rows[column].to_numpy())
        places[found >= 0] = firsts[found[found >= 0]]
    return places


def class_counts(labels: pd.Series) -> Counter[str]:
    """How many rows of a ledger's `labels` column have each label."""
    counts = Counter[str]()
    for cell, rows in labels.value_counts().items():
        counts.update(dict.fromkeys(cell.split(JOINER), rows))
    return +counts


def label_lists(cells: Iterable[str]) -> pa.Array:
    """A ledger's `labels` as lists of names."""
    return pc.split_pattern(pa.array(list(cells), pa.string()), JOINER)


def rename_labels(cells: pd.Series, rename: Callable[[str], str]) -> pd.Series:
    """A ledger's `labels` with each label renamed."""
    renamed = {cell: JOINER.join(sorted(set(map(rename, cell.split(JOINER))))) for cell in cells.unique()}
    return cells.map(renamed).astype("category")


def describe_lines(rows: pd.DataFrame, first: str = "line", last: str = "line") -> str:
    """Where some rows are, as in "reviews.csv, lines 201 to 260", from their `file` and the named columns of lines."""
    spans = rows.groupby("file", observed=True).agg(first=(first, "min"), last=(last, "max"))
    listed = [
        f"{file}, line {start}" if start == end else f"{file}, lines {start} to {end}"
        for file, start, end in spans[:3].itertuples()
    ]
    return "; ".join(listed) + (f", and {len(spans) - 3:,} more files" if len(spans) > 3 else "")
