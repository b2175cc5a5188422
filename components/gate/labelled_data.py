"""A candidate's ingested rows. They stay in their files and are read in batches, so that memory stays flat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from apache_beam.io.filesystems import FileSystems

from ...formats.records.profile import DataProfile
from ..io.artifacts import read_table
from .changes import ledger
from .changes.ledger import Ledger

BATCH_ROWS = 100_000
MOST_SAMPLE_CHARACTERS = 50_000_000
"""Keeps a sample in memory even where many texts are far longer than the typical one."""
LEDGER_COLUMNS = [*ledger.COLUMNS, "row", "file", "line"]

FileAnswers = Sequence[Callable[[], pa.Table]]
"""For each test file, what reads a model's answers to all its rows."""


class Answered(NamedTuple):
    """Some test rows, and each of several models' answers to them."""

    rows: pa.Table
    answers: list[pa.Table]

    @classmethod
    def joined(cls, parts: Sequence["Answered"]) -> "Answered":
        by_model = zip(*(part.answers for part in parts), strict=True)
        return cls(pa.concat_tables(part.rows for part in parts), list(map(pa.concat_tables, by_model)))

    def take(self, places: np.ndarray) -> "Answered":
        return Answered(self.rows.take(places), [answers.take(places) for answers in self.answers])


@dataclass(frozen=True)
class LabelledData:
    """The files of the splits, in which rows are numbered from the first test row on."""

    profile: DataProfile
    test_files: list[str]
    training_files: list[str]
    """Of the training and validation splits."""

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger([partial(self._read, number) for number in range(len(self._files))])

    def read_test(self, columns: list[str], *models: FileAnswers) -> Iterator[Answered]:
        """The test rows that count, in batches. Copies of a text are no further evidence, so only the first does.

        The rows have their hashes and `labels`, and any other `columns` of the ledger or the files, or `length`.
        """
        columns = list(dict.fromkeys([*ledger.HASHES, "labels", *columns]))
        held: list[Answered] = []
        last_family = pd.DataFrame()  # its copies may go on in the next file
        for number in range(len(self.test_files)):
            rows = self._read(number, columns)
            texts = pd.concat([last_family, rows.select(["family", "labels"]).to_pandas()])
            firsts = np.flatnonzero(~texts.duplicated()[len(last_family) :])
            last_family = texts[texts["family"] == texts["family"].iloc[-1]].drop_duplicates()
            held.append(Answered(rows, [answers[number]() for answers in models]).take(firsts))
            if sum(len(part.rows) for part in held) >= BATCH_ROWS:
                yield Answered.joined(held)
                held = []
        if any(len(part.rows) for part in held):
            yield Answered.joined(held)

    def sample_size(self, rows: int, characters: int) -> int:
        """The most rows that a sample may have: up to `rows`, and as many typical texts as make `characters`."""
        typical_texts = characters / max(self.profile.median_length, 1)
        texts_that_fit = MOST_SAMPLE_CHARACTERS / max(self.profile.mean_length, 1)
        return max(1, int(min(rows, typical_texts, texts_that_fit)))

    def texts(self, rows: Sequence[int] | np.ndarray) -> list[str]:
        """The texts of the rows with these numbers, in the same order."""
        wanted = np.asarray(rows, int)
        file_numbers, found = self._starts.searchsorted(wanted, "right") - 1, np.empty(len(wanted), object)
        for number in np.unique(file_numbers):
            is_here = file_numbers == number
            texts = read_table(self._files[number], ["text"])["text"]
            found[is_here] = texts.take(wanted[is_here] - self._starts[number]).to_numpy()
        return found.tolist()

    @property
    def _files(self) -> list[str]:
        return self.test_files + self.training_files

    @cached_property
    def _starts(self) -> np.ndarray:
        """[files + 1]: the number of each file's first row."""
        counts = [0]
        for path in self._files:
            with FileSystems.open(path) as file:
                counts.append(pq.read_metadata(file).num_rows)
        return np.cumsum(counts)

    def _read(self, number: int, columns: list[str] | None) -> pa.Table:
        """Some columns of one file, or those of a ledger."""
        columns = columns or LEDGER_COLUMNS
        stored = ["text" if name == "length" else name for name in columns if name not in ("row", "trained")]
        rows = read_table(self._files[number], stored)
        derived = {
            "row": lambda: np.arange(self._starts[number], self._starts[number + 1]),
            "trained": lambda: np.full(len(rows), number >= len(self.test_files)),
            "length": lambda: pc.utf8_length(rows["text"]),
            "labels": lambda: pc.binary_join(rows["labels"], ledger.JOINER).dictionary_encode(),
            "file": lambda: rows["file"].dictionary_encode(),
        }
        return pa.table({name: derived[name]() if name in derived else rows[name] for name in columns})
