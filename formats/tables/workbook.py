"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import openpyxl
from openpyxl.utils.escape import unescape

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ..files import File, check_expansion
from ..lines import Span
from .columns import HEADER_SEARCH_ROWS, find_header, find_named_header, has_text_column
from .table import Records, Table


@dataclass
class Workbook(Table):
    """The one sheet of an xlsx workbook that holds the data."""

    sheet: str
    header: list[str]
    header_row: int
    """Counted from 1, or 0 if there is none."""
    has_other_sheets: bool

    may_lack_header = True

    @classmethod
    def open(cls, file: File, settings: DataSettings) -> Self:
        with _load(file, settings) as book:
            heads = {
                sheet.title: [list(map(_as_typed, row)) for row in islice(_rows(sheet), HEADER_SEARCH_ROWS)]
                for sheet in book.worksheets
                if sheet.sheet_state == "visible" or sheet.title == settings.sheet
            }
        headers = {title: index for title, rows in heads.items() if (index := find_header(rows, settings)) is not None}
        if not headers:
            raise InputError(f"{file} is empty. It needs a header row, and a row for each text.")
        chosen = _likeliest_sheets(heads, headers, settings)
        if len(chosen) != 1:
            raise InputError(
                f"{file} has data on the sheets {', '.join(map(repr, headers))}. Set data.sheet to the one to read."
            )
        (title,) = chosen
        if settings.column_names:
            return cls(file, settings, title, settings.column_names, 0, len(headers) > 1)
        return cls(file, settings, title, heads[title][headers[title]], headers[title] + 1, len(headers) > 1)

    @property
    def names(self) -> list[str]:
        return self.header

    def notes(self) -> list[str]:
        if self.has_other_sheets or self.header_row > 1:
            return [f"Read sheet {self.sheet!r} of {self.file}, from row {self.header_row + 1}."]
        return []

    def records(self, columns: list[int], span: Span) -> Records:
        header = [self.header[column] for column in columns]
        with _load(self.file, self.settings) as book:
            for line, row in islice(enumerate(_rows(book[self.sheet]), 1), self.header_row, None):
                if any(cell.value is not None for cell in row):
                    cells = [_as_typed(row[column]) if column < len(row) else "" for column in columns]
                    if cells != header or len(cells) == 1:  # a repeated header is passed over
                        yield line, cells


def _likeliest_sheets(heads: dict[str, list[list[str]]], headers: dict[str, int], settings: DataSettings) -> list[str]:
    """The titles of the sheets that may hold the data, from each sheet's first rows and its header's position."""
    if settings.sheet:
        return [title for title in headers if title.casefold() == settings.sheet.casefold()]
    with_sure_header = [title for title in headers if find_named_header(heads[title], settings) is not None]
    with_text_column = [title for title, index in headers.items() if has_text_column(heads[title][index], settings)]
    return with_sure_header or with_text_column or list(headers)


@contextmanager
def _load(file: File, settings: DataSettings) -> Iterator[Any]:
    with file.open() as stream:
        try:
            unpacked = sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist())
            check_expansion(str(file), file.size, unpacked, settings)
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl drops
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(book):
                yield book
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError) as error:
            raise InputError(
                f"{file} is not a readable xlsx workbook ({error}). Save it again as xlsx, with no password, or as CSV."
            ) from error


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some writers state a wrong size, and openpyxl would stop there
    return sheet.iter_rows()


def _as_typed(cell: Any) -> str:
    """A cell as it was typed, before Excel made a number, a date or a truth value of it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    if fixed_format := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format or ""):  # such as 000, 0.00 or 0%
        digits, decimals, percent = fixed_format.groups("")
        number = value * 100 if percent else value
        width = len(digits) + len(decimals) + bool(decimals)
        if round(number, len(decimals)) == round(number, 10):  # a format that hides digits is not what was typed
            return f"{number:0{width}.{len(decimals)}f}{percent}"
    return f"{value:.15g}" if isinstance(value, float) else str(value)
