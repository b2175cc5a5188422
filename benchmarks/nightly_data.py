"""Thirty nights of a growing data set, with the accidents and the deliberate changes that nights.py replays."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import read_csv

Rows = list[tuple[str, str]]

NIGHTS = 30
WRONG_LABELS = 0.04
"""The share of rows that arrive with a wrong label, for `audit` to find."""
LATE_CLASSES = ("top_up_by_card_charge", "top_up_by_bank_transfer_charge")
"""Two intents of Banking77. In both data sets they arrive late, and are merged later still."""
MERGED, RENAMED = "top_up_charge", "renamed"


@dataclass
class Night:
    number: int
    event: str
    rows: Rows
    label_map: dict[str, str]
    settings: dict[str, Any] = field(default_factory=dict)
    cause: str | None = None
    """For an accident, a pattern that the refusal must match. None on a good night."""
    cut_bytes: int = 0
    """How many bytes are missing at the end of the file."""


class Series:
    """`audit` gives the texts that `textmill audit` lists after the night before."""

    def __init__(self, folder: Path, name: str, start: int, seed: int, audit: Callable[[int], list[str]]) -> None:
        self.chance, self.start, self.audit = random.Random(seed), start, audit
        self.per_night = 60 if start < 1000 else 100
        rows, banking = (list(zip(*read_csv(folder / part / "train.csv"), strict=True)) for part in (name, "banking77"))
        self.late = [row for row in banking if row[1] in LATE_CLASSES]
        self.waiting = [row for row in rows if row[1] not in LATE_CLASSES]
        self.chance.shuffle(self.waiting)
        self.chance.shuffle(self.late)
        self.true_labels = dict(rows)
        self.labels = [label for label, _ in Counter(label for _, label in self.waiting).most_common()]
        self.rows: Rows = []
        self.label_map: dict[str, str] = {}

    def __iter__(self) -> Iterator[Night]:
        """An accident spoils one night's file. The next night's is whole again."""
        accidents = {
            6: self.swapped_labels,
            10: self.cut_in_a_label,
            13: self.shifted_batch,
            16: self.sorted_and_cut,
            19: self.bad_join,
            22: self.copies,
            25: self.precision_out_of_reach,
            28: self.worse_settings,
        }
        changes = {
            4: self.few_rows,
            8: self.new_classes,
            12: self.other_spelling,
            15: self.corrections,
            18: self.merge,
            21: self.tidied_texts,
            27: self.rename,
        }
        for number in range(1, NIGHTS + 1):
            if number in accidents:
                night = Night(number, accidents[number].__name__, list(self.rows), dict(self.label_map))
                accidents[number](night)
            else:
                change = changes.get(number, self.more_rows)
                change()
                night = Night(number, change.__name__, list(self.rows), dict(self.label_map))
            yield night

    def _arrive(self, count: int) -> Rows:
        rows, self.waiting = self.waiting[:count], self.waiting[count:]
        return [
            (text, self.chance.choice([other for other in self.labels if other != label]))
            if self.chance.random() < WRONG_LABELS
            else (text, label)
            for text, label in rows
        ]

    # Good nights.

    def more_rows(self) -> None:
        self.rows += self._arrive(self.per_night if self.rows else self.start)

    def few_rows(self) -> None:
        self.rows += self._arrive(19)

    def new_classes(self) -> None:
        self.rows += self.late[: self.per_night]

    def other_spelling(self) -> None:
        """Most rows of one class are now written in capitals."""
        self.more_rows()
        respelt = self.labels[0]
        self.rows = [
            (text, label.upper() if label == respelt and len(text) % 4 else label) for text, label in self.rows
        ]

    def corrections(self) -> None:
        """Someone checks the twentieth of the rows that `audit` doubts most, and mends those that are wrong."""
        checked = set(self.audit(len(self.rows) // 20)) & set(self.true_labels)
        self.rows = [(text, self.true_labels[text] if text in checked else label) for text, label in self.rows]

    def merge(self) -> None:
        self.more_rows()
        self.label_map |= dict.fromkeys(LATE_CLASSES, MERGED)

    def tidied_texts(self) -> None:
        self.rows = [(text.replace(" .", ".").replace(" ,", ",").replace("?", ""), label) for text, label in self.rows]
        self.more_rows()

    def rename(self) -> None:
        self.more_rows()
        self.label_map[self.labels[1]] = RENAMED

    # Accidents.

    def swapped_labels(self, night: Night) -> None:
        first, second = self.labels[:2]
        night.rows = [(text, {first: second, second: first}.get(label, label)) for text, label in night.rows]
        night.cause = "are relabelled"

    def cut_in_a_label(self, night: Night) -> None:
        night.rows = night.rows[: len(night.rows) * 80 // 100]
        night.cut_bytes = len("\r\n") + len(night.rows[-1][1]) // 2
        night.cause = "[Rr]ows are gone|cut short"

    def shifted_batch(self, night: Night) -> None:
        """A batch a quarter of the data's size, in which each text has the next one's label."""
        batch = self.waiting[-len(night.rows) // 4 :]
        night.rows += [(text, label) for (text, _), (_, label) in itertools.pairwise(batch)]
        night.cause = "new rows look wrong"

    def sorted_and_cut(self, night: Night) -> None:
        night.rows = sorted(night.rows, key=lambda row: row[1].lower())[: len(night.rows) * 71 // 100]
        night.cause = "[Rr]ows are gone|cut short"

    def bad_join(self, night: Night) -> None:
        copies = night.rows[: len(night.rows) // 4] * 4
        night.rows = [(f"{text} (#{number})", label) for number, (text, label) in enumerate(copies)]
        night.cause = "badly joined"

    def copies(self, night: Night) -> None:
        night.rows += [("ok.", self.labels[0])] * (len(night.rows) // 9)
        night.cause = "repeat another's text"

    def precision_out_of_reach(self, night: Night) -> None:
        night.settings = {"classifier.target_precision": 0.9999}
        night.cause = "Coverage fell"

    def worse_settings(self, night: Night) -> None:
        night.settings = {"classifier.max_ngrams": 300}
        night.cause = "classifier.max_ngrams went from"
