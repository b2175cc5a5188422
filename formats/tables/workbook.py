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
from .columns import HEADER_SEARCH_ROWS, find_header, find_named_header, names_text
from .table import Records, Table


@dataclass
class Workbook(Table):
    sheet: str
    header: list[str]
    header_row: int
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
        if settings.sheet:
            chosen = [title for title in headers if title.casefold() == settings.sheet.casefold()]
        else:
            chosen = (
                [title for title in headers if find_named_header(heads[title], settings) is not None]
                or [title for title, index in headers.items() if names_text(heads[title][index], settings)]
                or list(headers)
            )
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
                    if cells != header or len(cells) == 1:
                        yield line, cells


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
    """Excel turns what looks like a number, a date or a truth value into one. Turn it back."""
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
    if shown := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format or ""):
        digits, decimals, percent = shown.groups("")
        number = value * 100 if percent else value
        width = len(digits) + len(decimals) + bool(decimals)
        if round(number, len(decimals)) == round(number, 10):  # a format that hides digits is not what was typed
            return f"{number:0{width}.{len(decimals)}f}{percent}"
    return f"{value:.15g}" if isinstance(value, float) else str(value)
