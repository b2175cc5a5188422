"""Parses the regular stretches of a large CSV or TSV file with Arrow, several times as fast as the csv module.

Arrow forgives faults that we refuse, and gives no line numbers. So it gets only blocks on which any parser agrees:
well quoted, with every row of full width. From the first other block on, the csv module reads, mends and reports.
"""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..lines import Span
from .table import Block

_QUOTE, _LINE_FEED = b'"\n'


@dataclass(frozen=True)
class RegularCsv:
    """The form that a block of UTF-8 must have."""

    delimiter: str
    quoted: bool
    width: int
    longest_row: int
    """In bytes."""
    cells_may_hold_lines: bool

    def read(self, stream: IO[bytes], span: Span, block_bytes: int) -> Iterator[Block]:
        """The blocks of whole rows from the span's start, for as long as they are regular."""
        while True:
            stream.seek(span.start)
            content = stream.read(block_bytes if span.stop is None else min(block_bytes, span.stop - span.start))
            size = self._end_of_last_row(content)
            content = content[:size].removeprefix(codecs.BOM_UTF8 if span.start == 0 else b"")
            if b"\r" in content:
                content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if (lines := self._first_lines(content)) is None or (cells := self._parse(content, len(lines) - 1)) is None:
                return
            rest = Span(span.start + size, span.stop, span.first_line + int(lines[-1]))
            yield Block(span.first_line + lines[:-1], cells, rest)
            span = rest

    def _end_of_last_row(self, content: bytes) -> int:
        """The offset after the last line feed that has an even number of quotation marks before it, or 0."""
        line_feeds, are_row_ends, _ = self._find_marks(np.frombuffer(content, np.uint8))
        return int(line_feeds[are_row_ends].max(initial=-1)) + 1

    def _find_marks(self, data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places of the line feeds, whether each ends a row, and the places of the quotation marks."""
        line_feeds = np.flatnonzero(data == _LINE_FEED)
        quotes = np.flatnonzero(data == _QUOTE) if self.quoted else line_feeds[:0]
        return line_feeds, quotes.searchsorted(line_feeds) % 2 == 0, quotes

    def _first_lines(self, content: bytes) -> np.ndarray | None:
        """[rows + 1]: the lines before each row, and then in all. None if the rows are not regular."""
        if not content or content.startswith(codecs.BOM_UTF8):  # Arrow would drop the mark
            return None
        data = np.frombuffer(content, np.uint8)
        line_feeds, are_row_ends, quotes = self._find_marks(data)
        # A doubled mark counts as closing and opening again. Before place 0, index -1 finds the last line feed.
        neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
        is_regular = (
            np.isin(neighbours, [ord(self.delimiter), _LINE_FEED, _QUOTE]).all()
            and np.diff(line_feeds[are_row_ends], prepend=-1).max() <= self.longest_row
            and (self.cells_may_hold_lines or are_row_ends.all())
        )
        return np.append(0, np.flatnonzero(are_row_ends) + 1) if is_regular else None

    def _parse(self, content: bytes, rows: int) -> pa.RecordBatch | None:
        """The cells as text. None if a row is blank or of another width, or the bytes are not UTF-8."""
        names = list(map(str, range(self.width)))
        try:
            table = csv.read_csv(
                pa.BufferReader(content),
                csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
                csv.ParseOptions(delimiter=self.delimiter, quote_char=self.quoted and '"', newlines_in_values=True),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        return table.combine_chunks().to_batches()[0] if len(table) == rows else None
