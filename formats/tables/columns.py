"""Finding the header row, and the columns that hold the text and the label."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from .table import Table

HEADER_SEARCH_ROWS = 50


class _Role(NamedTuple):
    """The names by which the column of texts, or of labels, is recognised."""

    name: str
    standard: set[str]
    usual: set[str]
    """These count only if no column has a standard name."""

    @property
    def known(self) -> set[str]:
        return self.standard | self.usual


_TEXT = _Role(
    "text",
    {"text"},
    {"texts", "review", "reviews", "review text", "sentence", "message", "comment", "comment text", "content", "body"}
    | {"document", "description", "tweet", "utterance", "question", "query", "feedback", "phrase", "sms", "input"},
)
_LABEL = _Role(
    "label",
    {"label", "labels"},
    {"category", "categories", "class", "target", "sentiment", "intent", "topic", "tag", "tags", "polarity", "emotion"},
)
_ID_OR_DATE = re.compile(r"(.* )?(id|idx|index|uuid|key|no|date|time|timestamp)|#|unnamed: \d+")
_LONGEST_NAME = 200


@dataclass
class Columns:
    """The columns to read, as positions in a table's header."""

    texts: list[int]
    label: int | None
    others: dict[str, int | None] = field(default_factory=dict)
    """By the name that each gets in a batch. None stands for an optional column that the table lacks."""
    notes: list[str] = field(default_factory=list)


def fold(name: str) -> str:
    """Normalise a column's name, so that case, spacing, underscores and Unicode form do not matter."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("\ufeff", "").split())


def has_text_column(cells: Sequence[str], settings: DataSettings) -> bool:
    names = set(map(fold, cells))
    if settings.text_columns:
        return names.issuperset(map(fold, settings.text_columns))
    return not names.isdisjoint(_TEXT.known)


def find_named_header(rows: Sequence[Sequence[str]], settings: DataSettings) -> int | None:
    """Find the first row that is surely a header: it has several cells, and names the columns that we look for."""
    label_names = {fold(settings.label_column or "label")} | _LABEL.known
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = {fold(cell) for cell in row if len(cell) < _LONGEST_NAME} - {""}
        # A word such as "review" could be a cell of data, so it needs a second sign.
        has_second_sign = settings.text_columns or "text" in names or "id" in names or names & label_names
        if len(names) > 1 and has_second_sign and has_text_column(list(names), settings):
            return index
    return None


def find_header(rows: Sequence[Sequence[str]], settings: DataSettings) -> int | None:
    """Find the header row, below any title. A title fills only the first cell of its row."""
    if (named := find_named_header(rows, settings)) is not None:
        return named
    filled = [index for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]) if any(map(str.strip, row))]
    wider_than_a_title = [index for index in filled if any(map(str.strip, rows[index][1:]))]
    naming_the_text = [index for index in filled[:5] if has_text_column(rows[index], settings)]
    return next(iter(wider_than_a_title + naming_the_text + filled), None)


def choose_columns(table: Table, *, labelled: bool, required: dict[str, str], optional: dict[str, str]) -> Columns:
    """Find the columns to read: by the settings, else by their names, else by elimination.

    `required` and `optional` name further columns: the key is the name in a batch, the value the user's own.
    """
    settings = table.settings
    others: dict[str, int | None] = {key: _position(table, name) for key, name in required.items()}
    others |= {key: next(iter(_matches(table, name)), None) for key, name in optional.items()}
    texts: list[int] = []
    label = None
    if not table.fixed_columns:
        texts = [_position(table, name) for name in settings.text_columns]
        label = _position(table, settings.label_column) if labelled and settings.label_column else None

    texts = texts or _recognise(table, _TEXT, taken={label})
    if labelled and label is None:
        label = next(iter(_recognise(table, _LABEL, taken={*texts})), None)

    taken = {*texts, label}
    if not labelled and not texts:  # an unwanted label column still shows which the other one is
        taken |= {index for index, name in enumerate(table.names) if fold(name) in _LABEL.known}
    if (remaining := _other_of_two(table, taken, set_aside=set(others.values()))) is not None:
        if not texts:
            texts = [remaining]
        elif labelled and label is None:
            label = remaining

    if not texts:
        raise _unclear(table, _TEXT)
    if labelled and label is None:
        raise _unclear(table, _LABEL)
    if label in texts:
        raise InputError(f"Column {table.names[texts[0]]!r} cannot be both text and label. {_listing(table)}")
    return Columns(texts, label, others, _choice_notes(table, texts[0], label))


def _other_of_two(table: Table, taken: set[int | None], set_aside: set[int | None]) -> int | None:
    """In a table of two columns, one of them taken, the other, unless it looks like an id or a date."""
    named = [index for index, name in enumerate(table.names) if name.strip() and index not in set_aside]
    free = [index for index in named if index not in taken]
    if len(named) == 2 and len(free) == 1 and not _ID_OR_DATE.fullmatch(fold(table.names[free[0]])):
        return free[0]
    return None


def _choice_notes(table: Table, text: int, label: int | None) -> list[str]:
    """Report each column that was neither named in the settings nor has a standard name."""
    settings, guessed = table.settings, {}
    if not settings.text_columns and fold(table.names[text]) not in _TEXT.standard:
        guessed["texts"] = text
    if label is not None and not settings.label_column and fold(table.names[label]) not in _LABEL.standard:
        guessed["labels"] = label
    return [f"Took the {what} from column {table.names[index].strip()!r}." for what, index in guessed.items()]


def _matches(table: Table, name: str) -> list[int]:
    exact = [index for index, column in enumerate(table.names) if column == name]
    return exact or [index for index, column in enumerate(table.names) if fold(column) == fold(name)]


def _position(table: Table, name: str) -> int:
    matches = _matches(table, name)
    if not matches:
        raise InputError(f"{table.file} has no column {name!r}. {_listing(table)} Name one of them.")
    if len(matches) > 1:
        raise InputError(f"{table.file} has {len(matches)} columns named {name!r}. Rename all but one of them.")
    return matches[0]


def _recognise(table: Table, role: _Role, taken: set[int | None]) -> list[int]:
    """The one free column that has a name of this role, or none."""
    for known in (role.standard, role.usual):
        matches = [index for index, name in enumerate(table.names) if fold(name) in known and index not in taken]
        if len(matches) > 1:
            raise _unclear(table, role)
        if matches:
            return matches
    return []


def _unclear(table: Table, role: _Role) -> InputError:
    advice = f"Name it with --{role.name}-column."
    if table.may_lack_header:
        advice += " If the file has no header row, name its columns in order: --set 'data.column_names=[text, label]'."
    return InputError(f"Cannot tell which column of {table.file} holds the {role.name}. {_listing(table)} {advice}")


def _listing(table: Table) -> str:
    shown = [repr(name if len(name) <= 40 else name[:40] + "...") for name in table.names[:40]]
    return f"Its columns are {', '.join(shown)}{', ...' if len(table.names) > 40 else ''}."
