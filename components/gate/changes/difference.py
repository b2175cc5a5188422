"""How the data differs from the served version's. It is found a part of the ledgers at a time, and added up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
import pandas as pd

from .ledger import class_counts, distinct_texts, occur_in, places_in

SAMPLE_ROWS = 50_000
MOVE = ["old_labels", "labels"]


@dataclass(frozen=True)
class Sample:
    """The first of some rows of a new ledger. They come in the order of their hashes, so these are a fair sample."""

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    total: int = 0
    """All the rows that these stand for."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        # As plain strings, since each part of a ledger has categories of its own.
        categories = rows.select_dtypes("category").columns
        return cls(rows[:SAMPLE_ROWS].astype(dict.fromkeys(categories, object)), len(rows))

    def __add__(self, other: "Sample") -> "Sample":
        if not self.total:
            return other
        more = other.rows[: SAMPLE_ROWS - len(self.rows)]
        return Sample(pd.concat([self.rows, more]) if len(more) else self.rows, self.total + other.total)


@dataclass(frozen=True)
class Relabelled:
    """The texts whose labels have changed."""

    moves: pd.DataFrame
    """For each `old_labels`, `labels` and `file`: its `rows`, and the `first` and `last` of their lines."""
    sample: Sample
    """With the former labels in `old_labels`."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        moves = rows[[*MOVE, "file"]].astype(object).assign(rows=1, first=rows["line"], last=rows["line"])
        return cls(_gathered(moves), Sample.of(rows))

    def __len__(self) -> int:
        return int(self.moves["rows"].sum())

    def __add__(self, other: "Relabelled") -> "Relabelled":
        return Relabelled(_gathered(pd.concat([self.moves, other.moves])), self.sample + other.sample)

    def formerly(self, old_labels: list[str]) -> "Relabelled":
        """Those whose `old_labels` is one of these."""
        moves, rows = (frame[frame["old_labels"].isin(old_labels)] for frame in (self.moves, self.sample.rows))
        return Relabelled(moves, Sample(rows, int(moves["rows"].sum())))


def _gathered(moves: pd.DataFrame) -> pd.DataFrame:
    return moves.groupby([*MOVE, "file"], as_index=False).agg({"rows": "sum", "first": "min", "last": "max"})


@dataclass(frozen=True)
class Difference:
    """How the data differs from the served version's, with each text counted once."""

    texts_before: int
    texts_now: int
    rows_before: int
    rows_now: int
    gone: int
    gone_and_recent: int
    """Of the texts that are gone, those that had just arrived, with the served version itself."""
    added: int
    classes_before: Counter[str]
    classes_gone: Counter[str]
    classes_added: Counter[str]
    unseen: Sample
    """The texts that the served version never read."""
    relabelled: Relabelled
    unchanged: Sample

    @classmethod
    def between(cls, old_part: pd.DataFrame, new_part: pd.DataFrame) -> Self:
        """From the same part of two ledgers, which must call each class by the same name."""
        old, new = distinct_texts(old_part), distinct_texts(new_part)
        gone, added = old[~occur_in(old, new_part)], new[~occur_in(new, old_part)]
        places = places_in(new, old)
        stayed = new[places >= 0].assign(old_labels=old["labels"].array[places[places >= 0]])
        has_changed = stayed["labels"].to_numpy(object) != stayed["old_labels"].to_numpy(object)
        return cls(
            texts_before=len(old),
            texts_now=len(new),
            rows_before=len(old_part),
            rows_now=len(new_part),
            gone=len(gone),
            gone_and_recent=int(gone["recent"].sum()),
            added=len(added),
            classes_before=class_counts(old["labels"]),
            classes_gone=class_counts(gone["labels"]),
            classes_added=class_counts(added["labels"]),
            unseen=Sample.of(added),
            relabelled=Relabelled.of(stayed[has_changed]),
            unchanged=Sample.of(stayed[~has_changed]),
        )

    @classmethod
    def estimate(
        cls, trained_on: np.ndarray, rows: int, class_rows: Counter[str], new_parts: Iterable[pd.DataFrame]
    ) -> Self:
        """From what the first release kept of a version: its sorted training digests, its rows, and each class's.

        Relabelled rows cannot be told, nor can its test rows be told from new ones.
        """
        is_still_here = np.zeros(len(trained_on), bool)  # of equal digests, only the first is marked
        rows_now, texts_now, classes_now, unseen = 0, 0, Counter[str](), Sample()
        for part in new_parts:
            digests, new = part["digest"].to_numpy(), distinct_texts(part)
            was_trained_on = occur_in_sorted(digests, trained_on)
            is_still_here[trained_on.searchsorted(digests[was_trained_on])] = True
            rows_now, texts_now = rows_now + len(part), texts_now + len(new)
            classes_now += class_counts(part["labels"])
            unseen += Sample.of(new[~new["family"].isin(part["family"][was_trained_on])])
        distinct_digests = 1 + np.count_nonzero(trained_on[1:] != trained_on[:-1])
        rows_per_trained_row = rows / len(trained_on)
        texts_before = round(distinct_digests * rows_per_trained_row)
        gone = round((distinct_digests - is_still_here.sum()) * rows_per_trained_row)
        return cls(
            texts_before=texts_before,
            texts_now=texts_now,
            rows_before=round(texts_before * rows_now / texts_now),  # as if repeats were as common then as now
            rows_now=rows_now,
            gone=gone,
            gone_and_recent=0,
            added=max(0, round(rows_now - rows + gone * rows / texts_before)),
            classes_before=class_rows,
            # The class sizes were rounded from shares, so a loss counts only as far as digests bear it out.
            classes_gone=Counter({label: min(lost, gone) for label, lost in (class_rows - classes_now).items()}),
            classes_added=classes_now - class_rows,
            unseen=unseen,
            relabelled=Relabelled.of(unseen.rows[:0].assign(old_labels="")),
            unchanged=Sample(),
        )

    def __add__(self, other: "Difference") -> "Difference":
        return Difference(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    @property
    def repeats_before(self) -> float:
        """The share of rows that repeated another row's text."""
        return 1 - self.texts_before / self.rows_before

    @property
    def repeats_now(self) -> float:
        return 1 - self.texts_now / self.rows_now


def occur_in_sorted(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[values]: whether each is among the others, which are in order."""
    return others.searchsorted(values, "right") > others.searchsorted(values)
