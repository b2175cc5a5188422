"""Finding the header row, and the columns that hold the text and the label."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from .table import Table

HEADER_SEARCH_ROWS = 50
# For each role: the names that settle it, then those that do if only one column has any of them.
_TEXT = (
    {"text"},
    {"texts", "review", "reviews", "review text", "sentence", "message", "comment", "comment text", "content", "body"}
    | {"document", "description", "tweet", "utterance", "question", "query", "feedback", "phrase", "sms", "input"},
)
_LABEL = (
    {"label", "labels"},
    {"category", "categories", "class", "target", "sentiment", "intent", "topic", "tag", "tags", "polarity", "emotion"},
)
_IDS = re.compile(r"(.* )?(id|idx|index|uuid|key|no|date|time|timestamp)|#|unnamed: \d+")


@dataclass
class Columns:
    """Positions in a table's header."""

    texts: list[int]
    label: int | None
    others: dict[str, int | None] = field(default_factory=dict)
    """By the name that each gets in a batch. None stands for an optional column that the table lacks."""
    notes: list[str] = field(default_factory=list)


def fold(name: str) -> str:
    """A column's name without the differences that people do not see."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("\ufeff", "").split())


def names_text(cells: Sequence[str], settings: DataSettings) -> bool:
    names = set(map(fold, cells))
    if settings.text_columns:
        return names.issuperset(map(fold, settings.text_columns))
    return not names.isdisjoint(_TEXT[0] | _TEXT[1])


def find_named_header(rows: Sequence[Sequence[str]], settings: DataSettings) -> int | None:
    """The first row of several cells that is a header beyond doubt, since it names the columns that we look for."""
    labels = {fold(settings.label_column or "label")} | _LABEL[0] | _LABEL[1]
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = {fold(cell) for cell in row if len(cell) < 200} - {""}
        sure = settings.text_columns or "text" in names or "id" in names or names & labels
        if len(names) > 1 and sure and names_text(list(names), settings):
            return index
    return None


def find_header(rows: Sequence[Sequence[str]], settings: DataSettings) -> int | None:
    """The header's position, below any title. A title fills only the first cell of its row."""
    if (named := find_named_header(rows, settings)) is not None:
        return named
    filled = [index for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]) if any(map(str.strip, row))]
    wide = [index for index in filled if any(map(str.strip, rows[index][1:]))]
    lone = [index for index in filled[:5] if names_text(rows[index], settings)]
    return next(iter(wide + lone + filled), None)


def choose_columns(table: Table, *, labelled: bool, required: dict[str, str], optional: dict[str, str]) -> Columns:
    """`required` and `optional` map names in a batch to the user's names for further columns."""
    settings = table.settings
    others: dict[str, int | None] = {key: _position(table, name) for key, name in required.items()}
    others |= {key: next(iter(_matches(table, name)), None) for key, name in optional.items()}
    fixed = table.fixed_columns
    texts = [] if fixed else [_position(table, name) for name in settings.text_columns]
    label = _position(table, settings.label_column) if labelled and settings.label_column and not fixed else None

    taken = {*texts, label}
    texts = texts or _recognise(table, _TEXT, taken, "text")
    if labelled and label is None:
        label = next(iter(_recognise(table, _LABEL, {*texts}, "label")), None)
    if label is None and not labelled and not texts:  # a label column still shows which the other one is
        taken |= {index for index, name in enumerate(table.names) if fold(name) in _LABEL[0] | _LABEL[1]}
    taken |= {*texts, label}
    # Of just two columns, the one that is known shows what the other is.
    named = [index for index, name in enumerate(table.names) if name.strip() and index not in others.values()]
    spare = [index for index in named if index not in taken and not _IDS.fullmatch(fold(table.names[index]))]
    if len(named) == 2 and len(spare) == 1 and not taken.isdisjoint(named):
        if not texts:
            texts = spare
        elif labelled and label is None:
            label = spare[0]
    if not texts:
        raise _unclear(table, "text")
    if labelled and label is None:
        raise _unclear(table, "label")
    if label in texts:
        raise InputError(f"Column {table.names[texts[0]]!r} cannot be both text and label. {_listing(table)}")

    found = [] if settings.text_columns or fold(table.names[texts[0]]) in _TEXT[0] else [("texts", texts[0])]
    if label is not None and not settings.label_column and fold(table.names[label]) not in _LABEL[0]:
        found.append(("labels", label))
    notes = [f"Took the {role} from column {table.names[index].strip()!r}." for role, index in found]
    return Columns(texts, label, others, notes)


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


def _recognise(table: Table, tiers: tuple[set[str], ...], taken: set, role: str) -> list[int]:
    for known in tiers:
        matches = [index for index, name in enumerate(table.names) if fold(name) in known and index not in taken]
        if len(matches) > 1:
            raise _unclear(table, role)
        if matches:
            return matches
    return []


def _unclear(table: Table, role: str) -> InputError:
    advice = f"Name it with --{role}-column."
    if table.may_lack_header:
        advice += " If the file has no header row, name its columns in order: --set 'data.column_names=[text, label]'."
    return InputError(f"Cannot tell which column of {table.file} holds the {role}. {_listing(table)} {advice}")


def _listing(table: Table) -> str:
    shown = [repr(name if len(name) <= 40 else name[:40] + "...") for name in table.names[:40]]
    return f"Its columns are {', '.join(shown)}{', ...' if len(table.names) > 40 else ''}."
