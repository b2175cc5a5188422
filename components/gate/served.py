"""What the gate keeps beside a version, and how it reads that back when the version is served.

The files lie in the version's private folder: they follow it through a rollback or a move, but are not in its export.
"""

import itertools
import json
import operator
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...formats import storage
from ...formats.records.manifest import EXTRA, ClassifierManifest
from ...formats.records.profile import DataProfile
from ...formats.records.verdict import Memory
from ...formats.workspace_files import LEDGER, TEST_ROWS
from ...serving.store import Version
from .answers import rename_answers
from .candidate import Candidate
from .changes import ledger
from .changes.difference import Difference, occur_in_sorted
from .changes.ledger import Ledger
from .labelled_data import LabelledData

TRAINED_ON = "trained_on.npy"
"""All that the first release kept of the rows: the exact digests of the training and validation texts."""
KEPT_ROWS, KEPT_CHARACTERS = 20_000, 10_000_000


def keep_for_later_runs(folder: str, candidate: Candidate, served: Version | None) -> None:
    """Write what later runs need in order to compare with a candidate: its ledger, and a sample of its test rows."""
    data, (rows, (answers,)) = candidate.data, candidate.test_sample
    rows = rows[: data.sample_size(KEPT_ROWS, KEPT_CHARACTERS)]
    sample = rows.select(ledger.COLUMNS).append_column("text", [data.texts(rows["row"].to_numpy())])
    for name in answers.column_names:
        sample = sample.append_column(name, answers[name][: len(rows)])
    _write(f"{folder}/{TEST_ROWS}", iter([sample]))
    _write(f"{folder}/{LEDGER}", _with_recent(data.ledger, served))


def _with_recent(rows: Ledger, served: Version | None) -> Iterator[pa.Table]:
    """The pieces of a ledger, with the column that says whether the served version is known to lack each text."""
    earlier = None
    if served:
        with suppress(OSError, ValueError, KeyError):  # it has no ledger, or a damaged one that --force overrides
            earlier = Ledger.open(served.private / LEDGER)
    for read in rows.pieces:
        piece = read(ledger.COLUMNS)
        yield piece.append_column("recent", [~earlier.holds(piece) if earlier else np.zeros(len(piece), bool)])


def _write(path: str, tables: Iterator[pa.Table]) -> None:
    """Write each table as a row group of its own."""
    first = next(tables)
    with storage.create_file(path) as file, pq.ParquetWriter(file, first.schema, use_dictionary=["labels"]) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


@dataclass(frozen=True)
class ServedClassifier:
    """The served version and its rows, with every label under the name that the new data gives it."""

    version: Version
    manifest: ClassifierManifest
    memory: Memory
    labels: list[str]
    """Without those that `data.label_map` retires."""
    rows: Ledger | None
    """Its labels are as it spelt them. A version of the first release, or one copied in by hand, has none."""
    test_rows: pd.DataFrame | None
    """The sample of its test rows, if it has a ledger."""
    test_answers: pa.Table | None
    """What it answered to them."""
    trained_on: np.ndarray | None
    """The digests that the first release kept in place of a ledger, sorted."""
    recorded_scores: dict[str, Any]
    profile: DataProfile
    """Of the new data."""

    @classmethod
    def read(cls, version: Version, profile: DataProfile) -> Self:
        rows = test_rows = test_answers = trained_on = None
        rename = partial(_new_name, profile)
        if (version.private / LEDGER).exists():
            rows, sample = Ledger.open(version.private / LEDGER), pq.ParquetFile(version.private / TEST_ROWS).read()
            test_rows = sample.select([*ledger.COLUMNS, "text"]).to_pandas()
            test_rows["labels"] = ledger.rename_labels(test_rows["labels"], rename)
            test_answers = rename_answers(sample.drop_columns(list(test_rows)), rename)
        if (version.private / TRAINED_ON).exists():
            trained_on = np.sort(np.load(version.private / TRAINED_ON))
        manifest, scores = ClassifierManifest.read(version.path), version.path / EXTRA / "metrics.json"
        return cls(
            version=version,
            manifest=manifest,
            memory=version.record.memory,
            labels=sorted({name for label in manifest.labels if (name := profile.current_label(label))}),
            rows=rows,
            test_rows=test_rows,
            test_answers=test_answers,
            trained_on=trained_on,
            recorded_scores=json.loads(scores.read_bytes()) if scores.exists() else {},
            profile=profile,
        )

    @cached_property
    def label_shares(self) -> dict[str, float]:
        """Of its training rows. Empty if they were not recorded."""
        shares: dict[str, float] = {}
        for label, share in self.memory.data.label_shares.items() if self.memory.data else ():
            name = self.new_name(label)
            shares[name] = shares.get(name, 0) + share
        return shares

    def new_name(self, label: str) -> str:
        """What the new data calls one of its labels."""
        return _new_name(self.profile, label)

    def is_retired(self, cells: pd.Series) -> np.ndarray:
        """[rows]: whether `data.label_map` retires all the labels of each of its rows, so that they are meant to go."""
        retired = [
            cell for cell in cells.unique() if not any(map(self.profile.current_label, cell.split(ledger.JOINER)))
        ]
        return cells.isin(retired).to_numpy()

    def difference(self, data: LabelledData) -> Difference | None:
        """How the new data differs from its own, apart from retired classes. None if nothing was kept of it."""
        if self.rows is not None:
            difference = self._compare(self.rows, data.ledger, with_retired=False)
            return difference if difference.texts_before else self._compare(self.rows, data.ledger, with_retired=True)
        if self.trained_on is None or not self.memory.data:
            return None
        rows = self.memory.data.rows
        class_rows = Counter({label: int(share * rows) for label, share in self.label_shares.items()})
        return Difference.estimate(self.trained_on, rows, class_rows, data.ledger.parts())

    def _compare(self, old_ledger: Ledger, new_ledger: Ledger, with_retired: bool) -> Difference:
        def compare_parts(old: pd.DataFrame, new: pd.DataFrame) -> Difference:
            old["labels"] = ledger.rename_labels(old["labels"], self.new_name)
            return Difference.between(old if with_retired else old[~self.is_retired(old["labels"])], new)

        return reduce(operator.add, itertools.starmap(compare_parts, old_ledger.parts_beside(new_ledger)))

    def has_trained_on(self, rows: pa.Table) -> np.ndarray:
        """[rows]: whether each of these rows of a new ledger was among its training or validation texts."""
        if self.rows is not None:
            return self.rows.holds(rows, trained_only=True)
        if self.trained_on is None:
            return np.zeros(len(rows), bool)
        return occur_in_sorted(rows["digest"].to_numpy(), self.trained_on)


def _new_name(profile: DataProfile, label: str) -> str:
    """A retired label keeps its name, as an answer that is now always wrong."""
    return profile.current_label(label) or label
