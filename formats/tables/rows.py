"""Rows of any table as Arrow batches of text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ...config.errors import InputError
from ..labels import split_labels
from ..lines import Span, too_long
from .columns import Columns
from .table import Table

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

BATCH_ROWS = 8192
BATCH_CHARACTERS = 2_000_000


@dataclass
class Part:
    """Some rows of a table, and the columns to take: all that a worker needs to read them."""

    table: Table
    columns: Columns
    span: Span = Span()  # noqa: RUF009

    def cut(self, size: int) -> list["Part"]:
        return [replace(self, span=span) for span in self.table.spans(size)]

    def rows(self) -> Iterator[tuple]:
        """Read each row as a tuple of the values that `fields` names."""
        columns, file, settings = self.columns, str(self.table.file), self.table.settings
        labelled, text_count = columns.label is not None, len(columns.texts)
        # Each row's cells come in this order: the texts, the label, then the other columns that the table has.
        wanted = [index for index in (*columns.texts, columns.label, *columns.others.values()) if index is not None]
        other_cells = [None if index is None else wanted.index(index) for index in columns.others.values()]
        surely_short = settings.max_text_bytes // 4  # a character takes at most 4 bytes
        for line, cells in self.table.records(wanted, self.span):
            try:
                text = _as_text(cells[0]) if text_count == 1 else _join_texts(cells[:text_count])
                if len(text) > surely_short and len(text.encode(errors="replace")) > settings.max_text_bytes:
                    raise too_long(self.table.file, line, settings)
                row: tuple = (text, file, line)
                if labelled:
                    row += (_as_labels(cells[text_count], settings.label_separator),)
                if other_cells:
                    row += tuple("" if index is None else _as_text(cells[index]) for index in other_cells)
            except ValueError as error:
                raise InputError(
                    f"{file}, line {line}: {error}. Each row needs one text, "
                    "and a label or a list of labels; choose their columns with --text-column and --label-column."
                ) from error
            yield row

    @property
    def fields(self) -> list[str]:
        return ["text", "file", "line", *(["labels"] if self.columns.label is not None else []), *self.columns.others]


def read_batches(parts: Iterable[Part]) -> Iterator["pa.RecordBatch"]:
    """Read the parts in order, as batches of bounded size. Small files share a batch."""
    rows: list[tuple] = []
    characters = 0
    for part in parts:
        for row in part.rows():
            rows.append(row)
            characters += len(row[0])
            if len(rows) == BATCH_ROWS or characters > BATCH_CHARACTERS:
                yield _batch(rows, part.fields)
                rows, characters = [], 0
    if rows:
        yield _batch(rows, part.fields)


def is_blank(cells: "pa.Array") -> "np.ndarray":
    """Which cells are empty or only white space, as bool [cells]."""
    import pyarrow.compute as pc

    return pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).to_numpy(zero_copy_only=False)


def _batch(rows: Sequence[tuple], fields: list[str]) -> "pa.RecordBatch":
    import pyarrow as pa

    types = {"line": pa.int64(), "labels": pa.list_(pa.string())}
    columns = zip(fields, zip(*rows, strict=True), strict=True)
    try:
        return pa.record_batch({name: pa.array(cells, types.get(name, pa.string())) for name, cells in columns})
    except UnicodeEncodeError as error:
        _, file, line, *_ = next(row for row in rows if _holds(row, error.object))
        raise InputError(
            f"{file}, line {line}: {error.object[error.start]!a} is half of a character, "
            "as is left when a text is cut in the middle of an emoji. Remove it."
        ) from error


def _holds(row: tuple, value: str) -> bool:
    """Whether the value is one of a row's cells or labels."""
    return value in row or any(value in cell for cell in row if isinstance(cell, tuple))


def _join_texts(cells: Sequence[Any]) -> str:
    return "\n".join(filter(None, map(_as_text, cells)))


def _as_text(cell: Any) -> str:
    """A cell of any type as the text that its writer meant."""
    if type(cell) is str:
        return cell
    if cell is None or cell != cell:  # NaN is how pandas writes a missing value
        return ""
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():  # one missing value turns a column of integers into floats
        return str(int(cell))
    if isinstance(cell, list | dict | tuple):
        raise ValueError(f"a cell holds {'an object' if isinstance(cell, dict) else 'a list'} in place of a text")
    return str(cell)


def _as_labels(cell: Any, separator: str | None) -> tuple[str, ...]:
    if not isinstance(cell, list):
        return split_labels(_as_text(cell), separator)
    return tuple(dict.fromkeys(label for item in cell for label in split_labels(_as_text(item), separator)))
