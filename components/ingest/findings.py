"""What TextIngest tells the user about their data: its notes and its refusals."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.labels import class_key
from ...formats.tables.layouts import listing

MIN_ROWS = 10
_EXAMPLES = 3
_RARE = 3
_SENTENCES = {
    "text": "Skipped {rows} with an empty text ({where}).",
    "label": "Skipped {rows} with an empty label ({where}).",
    "time": "Skipped {rows} with an empty time ({where}).",
    "in test": "Skipped {rows} whose text is also in the test data ({where}).",
    "in validation": "Skipped {rows} whose text is also in the validation data ({where}).",
    "straddling": "Skipped {rows} held out by group or time whose text is also in an earlier split ({where}).",
    "repeated": "Kept {rows} whose text repeats another's, in the same split as that one ({where}).",
    "conflicting": "Kept {rows} whose text also occurs with a different label ({where}).",
}


@dataclass
class Finding:
    """How many rows have something in common, and the first few of them."""

    count: int = 0
    examples: list[tuple[str, int]] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Any) -> Self:
        """From an Arrow batch or table that has the columns `file` and `line`."""
        first = rows.select(["file", "line"]).sort_by([("file", "ascending"), ("line", "ascending")])[:_EXAMPLES]
        return cls(rows.num_rows, [(row["file"], row["line"]) for row in first.to_pylist()])

    def __add__(self, other: "Finding") -> "Finding":
        return Finding(self.count + other.count, sorted(self.examples + other.examples)[:_EXAMPLES])

    def sentence(self, kind: str) -> str:
        lines = defaultdict(list)
        for file, line in self.examples:
            lines[file].append(str(line))
        where = "; ".join(f"{file}, line{'s' * (len(at) > 1)} {', '.join(at)}" for file, at in lines.items())
        return _SENTENCES[kind].format(
            rows=f"{self.count:,} row{'s' * (self.count > 1)}", where=where + " and more" * (self.count > _EXAMPLES)
        )


def describe(findings: list[Mapping[str, Finding]]) -> list[str]:
    totals = {kind: sum((found[kind] for found in findings if kind in found), Finding()) for kind in _SENTENCES}
    return [finding.sentence(kind) for kind, finding in totals.items() if finding.count]


def check_classes(rows: int, classes: Counter[str], skipped: list[str], settings: DataSettings) -> None:
    """Refuse training data from which nothing can be learnt."""
    if rows < MIN_ROWS:
        cause = f"The data has too few rows to train on: {rows} with a text and a label, where {MIN_ROWS} is the least."
        raise InputError(" ".join([cause, *skipped, "Add rows; a few dozen are enough to start."]))
    if len(classes) == 1:
        raise InputError(
            f"Every row has the label {next(iter(classes))!r}, and a classifier needs at least two classes. "
            "Add rows of another class, or check --label-column."
        )
    if len(classes) > settings.max_classes:
        raise too_many_classes(settings)
    if len(classes) > 0.8 * classes.total():
        raise InputError(
            f"Nearly every row has a label of its own ({len(classes):,} labels in {rows:,} rows, such as "
            f"{_quoted(list(classes)[:3])}), so these look like ids or texts and not like classes. "
            "Name the right column with --label-column, or set data.label_separator if a cell holds several labels."
        )


def too_many_classes(settings: DataSettings) -> InputError:
    return InputError(
        f"The data has over {settings.max_classes:,} different labels, so they look like ids or texts and not like "
        "classes. Name the right column with --label-column, or raise data.max_classes."
    )


def spelling_notes(counts: Counter[str], spellings: Mapping[str, str], settings: DataSettings) -> list[str]:
    notes = []
    chosen = {label: spellings[class_key(label, settings)] for label in sorted(counts)}
    if merged := [f"{label!r} as {spelling!r}" for label, spelling in chosen.items() if label != spelling]:
        notes.append(f"Read {listing(merged)}, since only their case differs; data.label_case=keep keeps them apart.")
    for separator in "" if settings.label_separator else "|,;":
        joined = (label for label in chosen if separator in label)
        if lists := [label for label in joined if all(part.strip() in counts for part in label.split(separator))]:
            notes.append(
                f"Took each label such as {lists[0]!r} as one class. "
                f"If it lists several, set data.label_separator to {separator!r}."
            )
    return notes


def class_notes(labels: Mapping[str, Mapping[str, int]]) -> list[str]:
    notes = []
    if rare := [label for label, count in labels["train"].items() if count < _RARE]:
        notes.append(f"These classes have under {_RARE} training rows, too few to learn well: {_quoted(rare)}.")
    for split in ("validation", "test"):
        if unseen := [label for label in labels[split] if label not in labels["train"]]:
            notes.append(f"These {split} labels have no training row, so no model can give them: {_quoted(unseen)}.")
    return notes


def _quoted(labels: list[str]) -> str:
    return listing(repr(label[:60]) for label in labels)
