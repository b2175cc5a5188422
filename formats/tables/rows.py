"""Rows of any table as Arrow batches of text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ...config.errors import InputError
from ..findings import Finding, Findings, Reason
from ..lines import Span, too_long
from .columns import Columns
from .table import Block, Table, as_text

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

    def rows(self, findings: Findings | None = None) -> Iterator[tuple]:
        """Read each row as a tuple of the values that `fields` names. What is left unread is added to `findings`."""
        columns, file, settings = self.columns, str(self.table.file), self.table.settings
        findings = {} if findings is None else findings
        # Each row's cells come in this order: the texts, the labels, the others that the table has, the unnamed.
        label_columns = columns.labels.columns if columns.labels else []
        present = [column for column in columns.others.values() if column is not None]
        wanted = [*columns.texts, *label_columns, *present, *columns.unnamed]
        text_count, first_unnamed = len(columns.texts), len(wanted) - len(columns.unnamed)
        label_cells = slice(text_count, text_count + len(label_columns))
        other_cells = [None if index is None else wanted.index(index) for index in columns.others.values()]
        read_labels, has_unnamed = columns.labels.read if columns.labels else None, bool(columns.unnamed)
        surely_short = settings.max_text_bytes // 4  # a character takes at most 4 bytes

        def report(reason: Reason, line: int) -> None:
            findings[reason] = findings.get(reason, Finding()) + Finding(1, [(file, line)])

        for line, cells in self.table.records(wanted, self.span):
            try:
                if type(text := cells[0]) is not str or text_count > 1:
                    text = _join_texts(cells[:text_count])
                if len(text) > surely_short and len(text.encode(errors="replace")) > settings.max_text_bytes:
                    raise too_long(self.table.file, line, settings)
                if read_labels is None:
                    row: tuple = (text, file, line)
                elif type(labels := read_labels(cells[label_cells])) is Reason:
                    report(labels, line)
                    row = (text, file, line, ())
                else:
                    row = (text, file, line, labels)
                if other_cells:
                    row += tuple("" if index is None else as_text(cells[index]) for index in other_cells)
                if has_unnamed and any(map(str.strip, cells[first_unnamed:])):
                    report(Reason.UNNAMED_COLUMNS, line)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{file}, line {line}: {error}. Correct the cell, "
                    "or choose other columns with --text-column and --label-column."
                ) from error
            yield row

    def read_in_bulk(self) -> Iterator[tuple["pa.RecordBatch", "Part"]]:
        """Read the first rows that need no attention one by one. Each batch comes with the part that is left."""
        columns = self.columns
        if len(columns.texts) > 1 or columns.unnamed or (columns.labels and len(columns.labels.columns) > 1):
            return
        for block in self.table.blocks(self.span):
            try:
                batch = self._batch_of(block)
            except (ValueError, RecursionError):  # `rows` will say which line is at fault
                return
            yield batch, replace(self, span=block.rest)

    def _batch_of(self, block: Block) -> "pa.RecordBatch":
        import pyarrow as pa

        columns, count = self.columns, len(block.lines)
        values = [block.cells[columns.texts[0]], pa.repeat(str(self.table.file), count), block.lines]
        if columns.labels:
            cells = block.cells[columns.labels.columns[0]].dictionary_encode()  # few differ, so each is read only once
            labels = [columns.labels.read([cell]) for cell in cells.dictionary.to_pylist()]
            if any(isinstance(each, Reason) for each in labels):
                raise ValueError("a row must be reported")
            values.append(pa.array(labels, pa.list_(pa.string())).take(cells.indices))
        values += [pa.repeat("", count) if index is None else block.cells[index] for index in columns.others.values()]
        return pa.record_batch(values, names=self.fields)

    @property
    def fields(self) -> list[str]:
        return ["text", "file", "line", *(["labels"] if self.columns.labels else []), *self.columns.others]


def read_batches(parts: Iterable[Part], findings: Findings | None = None) -> Iterator["pa.RecordBatch"]:
    """Read the parts in order, as batches of bounded size. Small files share a batch."""
    rows: list[tuple] = []
    characters = 0
    for part in parts:
        unread = part
        for batch, unread in part.read_in_bulk():  # noqa: B007
            if rows:
                yield _batch(rows, part.fields)
                rows, characters = [], 0
            yield from (batch.slice(start, BATCH_ROWS) for start in range(0, len(batch), BATCH_ROWS))
        for row in unread.rows(findings):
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
    return "\n".join(filter(None, map(as_text, cells)))
