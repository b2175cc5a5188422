"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from statistics import mode
from typing import Any, Self

import regex

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ..files import File
from ..lines import BLOCK_BYTES, Span, codec_name, cut_at_lines, read_lines, row_limit, too_long
from .header import HEADER_SEARCH_ROWS, find_header, find_named_header, first_data_row, has_text_column, named_width
from .names import LABEL, TEXT
from .table import Block, Records, Table

_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_MOST_ROWS = 0.6
"""The share of rows that must have one width for a delimiter to be believed."""


@dataclass
class Delimited(Table):
    """A CSV or TSV file, with the dialect that its first lines showed."""

    header: list[str]
    header_line: int
    """The line on which the header ends, or 0 if there is none."""
    lines_before_data: int
    """Fewer than `header_line` if there are rows above the header."""
    titled: bool
    """Whether there is text above the header and the data."""
    delimiter: str
    quoted: bool
    padded: bool
    """Whether a space follows each delimiter."""

    may_lack_header = True

    @classmethod
    def open(cls, file: File, settings: DataSettings, head: str) -> Self:
        """Work out the file's dialect and header from `head`, its first lines."""
        delimiter = _choose_delimiter(file, settings, head)
        rows, ends = _first_rows(head, delimiter)
        if settings.column_names:
            _check_names_fit(file, settings.column_names, rows)
            header, header_line, before_data, titled = settings.column_names, 0, 0, False
        elif (index := _find_header(rows, settings)) is not None:
            first = first_data_row(rows, index)
            header, header_line, before_data = rows[index], ends[index], [0, *ends][first]
            titled = any(map(any, rows[: min(first, index)]))
        else:
            raise InputError(f"{file} is empty. It needs a header row, and a row for each text.")
        padded = len(header) > 1 and all(name[:1] == " " for name in header[1:]) and header[0][:1] != " "
        if padded:
            header = [name.strip().strip('"') for name in header]
        quoted = settings.quoted
        if quoted is None:
            quoted = delimiter != "\t" or not _has_literal_quotes(head.split("\n")[before_data:], len(header))
        return cls(file, settings, header, header_line, before_data, titled, delimiter, quoted, padded)

    @property
    def names(self) -> list[str]:
        return self.header

    def notes(self) -> list[str]:
        header = f"Took line {self.header_line} of {self.file} as its header"
        if self.lines_before_data < self.header_line:
            return [f"{header}, and the rows above it as data, from line {self.lines_before_data + 1}."]
        return [f"{header}, below a title."] if self.titled else []

    def spans(self, size: int) -> Iterator[Span]:
        # A title need not follow the rules of quoting, and an escape character changes them.
        if self.titled or self.settings.escape_character or not self.delimiter.isascii():
            return super().spans(size)
        # The csv module's grammar: a quotation mark opens a cell only at the cell's start.
        plain = rf"[^{re.escape(self.delimiter)}\r\n]*+"
        opening_spaces = " *+" if self.padded else ""
        quoted = r'(?:"[^"]*+")*+(?!")' if self.quoted else ""
        cell = opening_spaces + quoted + plain
        line_end = r"(?:\r?\n|\r(?=[^\n]))"
        row = rf"{cell}(?:{re.escape(self.delimiter)}{cell})*+{line_end}"
        return cut_at_lines(self.file, self.settings, size, re.compile(rf"(?:{row})*+".encode()))

    def blocks(self, span: Span) -> Iterator[Block]:
        is_unusual = self.titled or self.padded or self.settings.escape_character or "confidence" in self.header
        suits_arrow = codec_name(self.settings) == "utf-8" and self.delimiter.isascii() and len(self.header) > 1
        if is_unusual or not suits_arrow or self.file.size <= BLOCK_BYTES or not self.file.has_random_access():
            return
        from .regular_csv import RegularCsv  # only now, since it loads Arrow

        may_hold_lines = self.delimiter != "\t" or self.settings.quoted is not None
        form = RegularCsv(self.delimiter, self.quoted, len(self.header), self.settings.max_text_bytes, may_hold_lines)
        with self.file.open() as stream:
            for lines, cells, rest in form.read(stream, span, BLOCK_BYTES):
                first = int(lines.searchsorted(self.lines_before_data, "right"))
                may_repeat_header = cells[first:].columns[-1].index(self.header[-1]).as_py() >= 0
                if may_repeat_header:
                    return
                yield Block(lines[first:], cells[first:], rest)

    def records(self, columns: list[int], span: Span) -> Records:
        records = self._records(columns, span)
        if "confidence" not in self.header:
            return records
        # textmill's own output has an apostrophe before each cell that a spreadsheet would take for a formula.
        return ((line, [_unguarded(cell) for cell in cells]) for line, cells in records)

    def _records(self, columns: list[int], span: Span) -> Records:
        header_lines = max(0, self.lines_before_data - span.first_line + 1)
        lines: Iterable[str] = islice(self._lines(span), header_lines, None)
        if escape := self.settings.escape_character:
            lines = _with_lone_escapes_doubled(lines, escape, self.delimiter)
        csv.field_size_limit(row_limit(self.settings))
        reader = _reader(
            lines, self.delimiter, self.quoted, skipinitialspace=self.padded, escapechar=escape, strict=True
        )
        line = first_line = span.first_line + header_lines
        width, last_name = len(self.header), self.header[-1]
        # Given one position, itemgetter would return a bare cell.
        wanted_cells = itemgetter(*columns) if len(columns) > 1 else itemgetter(slice(columns[0], columns[0] + 1))
        try:
            for row in reader:
                next_line = first_line + reader.line_num
                if next_line > line + 1 and self.delimiter == "\t" and self.settings.quoted is None:
                    self._check_not_several_rows(row, line)
                if len(row) != width:
                    row = self._fit_to_header(row, columns, line, span)
                if row and not (row[-1] == last_name and self._repeats_header(row)):
                    yield line, wanted_cells(row)
                line = next_line
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_long(self.file, line, self.settings) from error
            raise self._bad_quotes(line, first_line + reader.line_num, span) from error

    def _lines(self, span: Span) -> Iterator[str]:
        return read_lines(self.file, self.settings, span, cr_ends_line=True)

    def _fit_to_header(self, row: list[str], columns: list[int], line: int, span: Span) -> list[str]:
        """Pad or trim a row to the header's width, unless it may come from a text that should have been quoted."""
        width = len(self.header)
        if not any(map(str.strip, row)):
            return [""] if width == 1 else []
        named = named_width(self.header)
        if len(row) >= named and not any(map(str.strip, row[width:])):
            return (row + [""] * width)[:width]
        lacks_only_unread_cells = max((column for column in columns if column < named), default=0) < len(row) < width
        ends_in_the_text = len(row) - 1 == columns[0]  # perhaps cut short by an unquoted line break
        if lacks_only_unread_cells and not ends_in_the_text:
            return row + [""] * (width - len(row))
        advice = self._escape_advice(line, line + 1, span) or (
            f"Put quotation marks around a text that holds {self.delimiter!r} or a line break, "
            "and remove lines that are not rows."
        )
        raise InputError(
            f"{self.file}, line {line}: {len(row)} {'cell' if len(row) == 1 else 'cells'}, where "
            f"{'data.column_names' if self.settings.column_names else 'the header'} has {width}. {advice}"
        )

    def _repeats_header(self, row: list[str]) -> bool:
        """Whether a row is the header again, as in files that were joined end to end."""
        return len(row) > 1 and [row[0].removeprefix("\ufeff"), *row[1:]] == self.header

    def _check_not_several_rows(self, row: list[str], line: int) -> None:
        """Refuse a quoted TSV cell whose lines would each be a whole row if the quotation marks were text."""
        lines = "\t".join(row).split("\n")
        if len(self.header) > 1 and all(part.count("\t") == len(self.header) - 1 for part in lines):
            raise InputError(
                f"{self.file}, line {line}: this is either one quoted text or {len(lines)} rows. Set data.quoted "
                "to true if quotation marks enclose cells in this file, or to false if they are part of the text."
            )

    def _bad_quotes(self, line: int, stop: int, span: Span) -> InputError:
        advice = self._escape_advice(line, stop, span) or (
            'Close it, and double each mark inside it (""). If no cell of this file is quoted, set data.quoted=false.'
        )
        return InputError(
            f"{self.file}, line {line}: a cell opens with a quotation mark but does not end with one. {advice}"
        )

    def _escape_advice(self, start: int, stop: int, span: Span) -> str:
        """The advice for a broken row, from line `start` to before `stop`, if backslashes explain it."""
        lines = islice(self._lines(span), start - span.first_line, stop - span.first_line)
        if self.settings.escape_character or not any('\\"' in line or f"\\{self.delimiter}" in line for line in lines):
            return ""
        return "The row has backslashes as escapes, as Spark and MySQL write. Give: --set 'data.escape_character=\\'"


def looks_delimited(head: str, settings: DataSettings) -> bool:
    """Whether a file of no telling suffix is a table: it has a header of known names, above rows of that width."""
    for delimiter in settings.delimiter or "\t,;|":
        rows, _ = _first_rows(head, delimiter)
        index = find_named_header(rows[:5], settings)
        header = settings.column_names or ([] if index is None else rows[index])
        widths = [len(row) for row in rows if row]
        if len(header) > 1 and widths.count(len(header)) > max(1, _MOST_ROWS * len(widths)):
            return True
    return False


def _choose_delimiter(file: File, settings: DataSettings, head: str) -> str:
    """The delimiter that shows a header of known names, or else the one that gives rows of the most even width."""
    candidates = settings.delimiter or ("\t,;|" if file.suffix != ".csv" else ",;\t|")
    samples = {delimiter: _first_rows(head, delimiter)[0] for delimiter in candidates}
    headers = {delimiter: find_named_header(rows, settings) for delimiter, rows in samples.items()}
    if named := {delimiter: index for delimiter, index in headers.items() if index is not None}:
        return min(named, key=named.__getitem__)
    best = max(samples, key=lambda delimiter: _share_of_one_width(samples[delimiter]))
    return best if _share_of_one_width(samples[best]) > _MOST_ROWS else candidates[0]


def _check_names_fit(file: File, names: list[str], rows: list[list[str]]) -> None:
    """Refuse `data.column_names` if nearly every row has some other number of cells, which no quoting explains."""
    widths = [len(row) for row in rows if any(row)]
    cells = mode(widths) if widths else len(names)
    fills_more = sum(any(row[len(names) :]) for row in rows) > _MOST_ROWS * len(widths)
    lacks_a_wanted_cell = 1 < cells < len(names) and not TEXT.known.union(LABEL.known).isdisjoint(names[cells:])
    if len(names) not in widths and (fills_more or lacks_a_wanted_cell):
        raise InputError(
            f"{file}: data.column_names has {len(names)} {'name' if len(names) == 1 else 'names'}, but rows have "
            f"{cells} cells, such as {', '.join(repr(cell[:30]) for cell in rows[list(map(len, rows)).index(cells)])}. "
            "Give a name for each cell, in order, with `text` and `label` among them."
        )


def _unguarded(cell: str) -> str:
    """A cell as it was before `safe_csv` wrote it."""
    if not cell.startswith("'"):
        return cell
    from ..output.safe_csv import FORMULA, NUMBER  # only now, since it loads Arrow

    return cell[1:] if regex.match(FORMULA, cell[1:]) and not regex.match(NUMBER, cell[1:]) else cell


def _with_lone_escapes_doubled(lines: Iterable[str], escape: str, delimiter: str) -> Iterator[str]:
    """Keep an escape character that escapes nothing, as in a Windows path. The csv module would drop it."""
    escaped = re.compile(rf'{re.escape(escape)}([{re.escape(escape + delimiter)}"]|$)?')
    return (escaped.sub(lambda found: found[0] * 2 if found[1] is None else found[0], line) for line in lines)


def _find_header(rows: list[list[str]], settings: DataSettings) -> int | None:
    one_column = (
        rows and len(rows[0]) == 1 and has_text_column(rows[0], settings) and _share_of_one_width(rows[1:]) < 0.9
    )
    # Under a lone `text`, a row with a comma is a badly quoted text and not the real header.
    return 0 if one_column and find_named_header(rows, settings) is None else find_header(rows, settings)


def _first_rows(head: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Parse the first rows, and give the line on which each ends."""
    csv.field_size_limit(max(csv.field_size_limit(), len(head)))
    reader = csv.reader(io.StringIO(head), delimiter=delimiter)
    rows, ends = [], []
    with suppress(csv.Error):
        for row in islice(reader, 2 * HEADER_SEARCH_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _share_of_one_width(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = Counter(len(row) for row in rows if row)
    return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)


def _has_literal_quotes(lines: list[str], width: int) -> bool:
    """Whether a TSV file's quotation marks are part of its texts.

    Many TSV writers quote nothing. Then each line is a row, and a text may open a quotation and not end with it.
    """
    rows = [line.split("\t") for line in lines[:-1] if line]
    stray = (cell[:1] == '"' and not _WELL_QUOTED.fullmatch(cell) for row in rows for cell in row)
    if width == 1 or any(len(row) != width for row in rows) or not any(stray):
        return False
    try:
        list(_reader(lines, "\t", quoted=True, strict=True))
    except csv.Error:
        return True
    return False  # both readings work, and the rows where they differ are refused


def _reader(lines: Iterable[str], delimiter: str, quoted: bool, **options: Any) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, quoting=quoting, **options)
