"""Files of pretrained vectors: GloVe's text, word2vec's text and binary, and fastText's .vec, packed or not."""

import codecs
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...config.sections.vectors import VectorSettings
from ..files import File, find_files
from .text import parse_numbers

BLOCK_BYTES = 1 << 20
LONGEST_ENTRY = 1 << 20
_LIMITS = DataSettings()
_HEADER = re.compile(rb"(\d+)[ \t]+([1-9]\d*)[ \t\r]*\n")
_FORMATS = (
    "Give GloVe, word2vec or fastText .vec text in UTF-8, with a word and its numbers on each line and spaces between "
    "them, or a binary word2vec file whose name ends in .bin."
)


class Entry(NamedTuple):
    offset: int
    """Orders the entries, whichever part of the file they were read from."""
    word: bytes
    numbers: bytes
    """Not yet parsed."""


@dataclass(frozen=True)
class VectorFile:
    file: File
    dim: int
    start: int
    """Where the first entry begins."""
    promised_words: int | None
    """From the header, which GloVe's files lack."""

    @classmethod
    def open(cls, path: str, settings: VectorSettings) -> Self:
        file = _choose(path, find_files(path, _LIMITS), settings.member)
        with closing(file.blocks(_LIMITS, LONGEST_ENTRY)) as blocks:  # type: ignore[type-var]
            head = next(blocks, b"")
        body = head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
        if header := _HEADER.match(body):
            return cls(file, int(header[2]), len(head) - len(body) + header.end(), int(header[1]))
        fields = body.partition(b"\n")[0].split()[:0:-1]
        dim = next((count for count, field in enumerate(fields) if not _is_number(field)), len(fields))
        if not dim or file.suffix == ".bin":
            raise InputError(f"{file} does not start with a word vector. {_FORMATS}")
        return cls(file, dim, len(head) - len(body), None)

    @property
    def binary(self) -> bool:
        return self.file.suffix == ".bin"

    def parts(self, size: int) -> list[tuple[int, int | None]]:
        """Byte ranges that can be read apart. A binary or packed file can be read only from its start."""
        if self.binary or not self.file.has_random_access():
            return [(self.start, None)]
        starts = range(self.start, max(self.file.size, self.start + 1), size)
        return list(zip(starts, [*starts[1:], None], strict=True))

    def batches(self, start: int) -> Iterator[list[Entry]]:
        """The entries that begin at or after `start`, in order."""
        return self._binary_batches() if self.binary else self._text_batches(start)

    def matrix(self, entries: list[Entry]) -> np.ndarray:
        if self.binary:
            matrix = np.frombuffer(b"".join(entry.numbers for entry in entries), "<f4").reshape(-1, self.dim)
        else:
            try:
                matrix = parse_numbers([entry.numbers for entry in entries], self.dim)
            except ValueError as error:
                if len(entries) > 1:
                    return np.concatenate([self.matrix([entry]) for entry in entries])  # to name the one at fault
                raise self._bad(entries[0], f"does not have {self.dim} numbers. {_FORMATS}") from error
        if not (finite := np.isfinite(matrix).all(1)).all():
            raise self._bad(entries[finite.argmin()], "holds NaN or infinity. Remove that word, or train again.")
        return matrix

    def check_count(self, words: int) -> None:
        if not words or words < (self.promised_words or 0):
            promise = f", but its first line promises {self.promised_words:,}" if self.promised_words else ""
            raise InputError(
                f"{self.file} holds {words:,} vectors{promise}. Copy it again or, if you cut it, delete that line."
            )

    def _text_batches(self, start: int) -> Iterator[list[Entry]]:
        offset, rest = start - (start > self.start), b""  # the byte before tells whether a line begins at `start`
        for block in chain(self.file.blocks(_LIMITS, BLOCK_BYTES, offset), [b"\n"]):
            data, place, batch = rest + block, 0, []
            spaces = np.frombuffer(data, np.uint8) == ord(" ")  # NumPy counts them ten times faster than bytes does
            while end := data.find(b"\n", place) + 1:
                if offset + place >= start and (line := data[place : end - 1].rstrip()):
                    count = int(np.count_nonzero(spaces[place : place + len(line)]))
                    batch.append(self._entry(offset + place, line, count))
                place = end
            offset, rest = offset + place, data[place:]
            self._check_length(rest)
            yield batch

    def _entry(self, offset: int, line: bytes, spaces: int) -> Entry:
        """Only ASCII white space separates fields, and the numbers are the last fields: a word may hold any space."""
        word, _, numbers = line.partition(b" ")
        if spaces == self.dim and b"\t" not in word:
            return Entry(offset, word, numbers)
        word, *fields = line.rsplit(None, self.dim)
        if len(fields) == self.dim - 1 and line[:1].isspace():  # the word itself is white space
            word, fields = b"", [word, *fields]
        entry = Entry(offset, word.strip(), b" ".join(fields))
        if b"\r" in word.strip():
            raise InputError(f"{self.file} ends its lines with CR alone. Save it with LF or CRLF line ends.")
        extra = word.split()[1:]
        if len(fields) < self.dim or (extra and b"." in extra[-1] and _is_number(extra[-1])):
            count = len(line.split()) - 1
            raise self._bad(entry, f"has {count} numbers, not {self.dim}: the file may be cut short. {_FORMATS}")
        return entry

    def _binary_batches(self) -> Iterator[list[Entry]]:
        size, offset, rest = 4 * self.dim, self.start, b""
        for block in self.file.blocks(_LIMITS, BLOCK_BYTES, offset):
            data, place, batch = rest + block, 0, []
            while (numbers := data.find(b" ", place) + 1) and numbers + size <= len(data):
                word = data[place : numbers - 1].lstrip(b"\n")
                batch.append(Entry(offset + place, word, data[numbers : numbers + size]))
                place = numbers + size
            offset, rest = offset + place, data[place:]
            self._check_length(rest)
            yield batch
        if rest.strip():
            raise InputError(f"{self.file} ends in the middle of a vector. Copy it again. {_FORMATS}")

    def _check_length(self, unfinished: bytes) -> None:
        if len(unfinished) > LONGEST_ENTRY:
            raise InputError(f"{self.file} goes on for a megabyte without an end of line. {_FORMATS}")

    def _bad(self, entry: Entry, problem: str) -> InputError:
        word = entry.word[:40].decode(errors="replace")
        return InputError(f"{self.file}: the entry for {word!r}, at byte {entry.offset:,}, {problem}")


def check_vector_file(path: str, settings: VectorSettings) -> None:
    """Raise InputError unless the file's first entries can be read."""
    source = VectorFile.open(path, settings)
    entries = next(filter(None, source.batches(source.start)), [])
    if not entries:
        source.check_count(0)
    source.matrix(entries[:10])


def _choose(path: str, files: list[File], member: str | None) -> File:
    named = [file for file in files if file.name == member] or [file for file in files if (member or "") in file.name]
    if len(files) == 1 or len(named) == 1:
        return (named or files)[0]
    names = ", ".join(file.name for file in files[:20])
    problem = f"vectors.member={member} fits {len(named)} of them. " if member else ""
    raise InputError(f"{path} holds several files: {names}. {problem}Pick one with --set vectors.member=NAME.")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
