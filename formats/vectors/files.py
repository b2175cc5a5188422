"""Files of pretrained vectors: GloVe's text, word2vec's text and binary, and fastText's .vec, compressed or not."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, takewhile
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
"""Its defaults limit how far a compressed file may expand."""
_HEADER = re.compile(rb"(?P<words>\d+)[ \t]+(?P<dim>[1-9]\d*)[ \t\r]*\n")
_FORMATS = (
    "Give GloVe, word2vec or fastText .vec text in UTF-8, with a word and its numbers on each line and spaces between "
    "them, or a binary word2vec file whose name ends in .bin."
)


class Entry(NamedTuple):
    """One word of a vector file, with its numbers."""

    offset: int
    """The byte at which it begins. This orders the entries, whichever worker read them."""
    word: bytes
    numbers: bytes
    """Not yet parsed."""


@dataclass(frozen=True)
class VectorFile:
    """A file of pretrained vectors, read as batches of entries whose numbers are parsed only on request."""

    file: File
    dim: int
    start: int
    """The byte at which the first entry begins."""
    promised_words: int | None
    """The count in the header, which GloVe's files lack."""

    @classmethod
    def open(cls, path: str, settings: VectorSettings) -> Self:
        """Find the file, and learn its dimension from its header or its first line."""
        file = _choose_member(path, find_files(path, _LIMITS), settings.member)
        with closing(file.blocks(_LIMITS, LONGEST_ENTRY)) as blocks:  # type: ignore[type-var]
            head = next(blocks, b"")
        body = head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
        body_start = len(head) - len(body)
        if header := _HEADER.match(body):
            return cls(file, int(header["dim"]), body_start + header.end(), int(header["words"]))
        dim = _count_numbers(first_line=body.partition(b"\n")[0])
        if not dim or file.suffix == ".bin":
            raise InputError(f"{file} does not start with a word vector. {_FORMATS}")
        return cls(file, dim, body_start, None)

    @property
    def binary(self) -> bool:
        return self.file.suffix == ".bin"

    def parts(self, size: int) -> list[tuple[int, int | None]]:
        """Byte ranges of about `size` that workers can read separately. The last has no end.

        A binary or compressed file can be read only from its start, so it is one part.
        """
        if self.binary or not self.file.has_random_access():
            return [(self.start, None)]
        starts = range(self.start, max(self.file.size, self.start + 1), size)
        return list(zip(starts, [*starts[1:], None], strict=True))

    def batches(self, start: int) -> Iterator[list[Entry]]:
        """The entries that begin at or after `start`, in order."""
        return self._binary_batches() if self.binary else self._text_batches(start)

    def matrix(self, entries: list[Entry]) -> np.ndarray:
        """Parse the entries' numbers into float32 [entries, dim]. Raises InputError for a bad one."""
        if self.binary:
            matrix = np.frombuffer(b"".join(entry.numbers for entry in entries), "<f4").reshape(-1, self.dim)
        else:
            try:
                matrix = parse_numbers([entry.numbers for entry in entries], self.dim)
            except ValueError as error:
                if len(entries) > 1:
                    return np.concatenate([self.matrix([entry]) for entry in entries])  # to name the one at fault
                raise self._bad_entry(entries[0], f"does not have {self.dim} numbers. {_FORMATS}") from error
        is_finite = np.isfinite(matrix).all(axis=1)
        if not is_finite.all():
            raise self._bad_entry(
                entries[is_finite.argmin()], "holds NaN or infinity. Remove that word, or train again."
            )
        return matrix

    def read(self, limit: int | None = None) -> tuple[list[str], np.ndarray]:
        """The file's words, or the first `limit`, and their vectors [words, dim]. A repeated word keeps its first."""
        words: dict[str, None] = {}  # in order
        matrices, entries = [], 0
        for batch in self.batches(self.start):
            entries += len(batch)
            kept = []
            for entry, word in zip(batch, decode_words(batch), strict=True):
                if word and word not in words and len(words) != limit:
                    words[word] = None
                    kept.append(entry)
            matrices += [self.matrix(kept)] if kept else []
            if len(words) == limit:
                break
        else:
            self.check_count(entries)
        if not words:
            raise InputError(f"{self.file} has no word in UTF-8. {_FORMATS}")
        return list(words), np.concatenate(matrices)

    def check_count(self, words: int) -> None:
        """Raise InputError if the whole file gave no entries, or fewer than its header promised."""
        if not words or words < (self.promised_words or 0):
            promise = f", but its first line promises {self.promised_words:,}" if self.promised_words else ""
            raise InputError(
                f"{self.file} holds {words:,} vectors{promise}. Copy it again or, if you cut it, delete that line."
            )

    def _text_batches(self, start: int) -> Iterator[list[Entry]]:
        # Within the file, begin a byte early. The first line read is then the end of an earlier part's, and is skipped.
        offset = start - 1 if start > self.start else start  # of `data` in the file
        unfinished = b""
        for block in chain(self.file.blocks(_LIMITS, BLOCK_BYTES, offset), [b"\n"]):
            data, line_start, batch = unfinished + block, 0, []
            is_space = np.frombuffer(data, np.uint8) == ord(" ")  # NumPy counts them ten times faster than bytes does
            while (line_end := data.find(b"\n", line_start)) >= 0:
                line = data[line_start:line_end].rstrip()
                if line and offset + line_start >= start:
                    spaces = int(np.count_nonzero(is_space[line_start : line_start + len(line)]))
                    batch.append(self._split_line(offset + line_start, line, spaces))
                line_start = line_end + 1
            offset, unfinished = offset + line_start, data[line_start:]
            self._check_length(unfinished)
            yield batch

    def _split_line(self, offset: int, line: bytes, spaces: int) -> Entry:
        """Part a line, which has this many plain spaces, into its word and its numbers.

        Only ASCII white space separates fields, and the numbers are the last fields, so a word may hold any space.
        """
        word, _, numbers = line.partition(b" ")
        if spaces == self.dim and b"\t" not in word:  # nearly every line
            return Entry(offset, word, numbers)

        word, *fields = line.rsplit(None, self.dim)
        if len(fields) == self.dim - 1 and line[:1].isspace():  # the word itself is white space
            word, fields = b"", [word, *fields]
        entry = Entry(offset, word.strip(), b" ".join(fields))
        if b"\r" in entry.word:
            raise InputError(f"{self.file} ends its lines with CR alone. Save it with LF or CRLF line ends.")
        # A word may end in a whole number, as `Route 66` does. A decimal there is one number too many.
        word_parts = word.split()
        has_too_many = len(word_parts) > 1 and b"." in word_parts[-1] and _is_number(word_parts[-1])
        if has_too_many or len(fields) < self.dim:
            count = len(line.split()) - 1
            raise self._bad_entry(entry, f"has {count} numbers, not {self.dim}: the file may be cut short. {_FORMATS}")
        return entry

    def _binary_batches(self) -> Iterator[list[Entry]]:
        """Read word2vec's binary entries: a word, a space, `dim` float32s, and in some files a line feed."""
        vector_bytes = 4 * self.dim
        offset, unfinished = self.start, b""
        for block in self.file.blocks(_LIMITS, BLOCK_BYTES, offset):
            data, entry_start, batch = unfinished + block, 0, []
            while (space := data.find(b" ", entry_start)) >= 0:
                entry_end = space + 1 + vector_bytes
                if entry_end > len(data):
                    break
                word = data[entry_start:space].lstrip(b"\n")
                batch.append(Entry(offset + entry_start, word, data[space + 1 : entry_end]))
                entry_start = entry_end
            offset, unfinished = offset + entry_start, data[entry_start:]
            self._check_length(unfinished)
            yield batch
        if unfinished.strip():
            raise InputError(f"{self.file} ends in the middle of a vector. Copy it again. {_FORMATS}")

    def _check_length(self, unfinished: bytes) -> None:
        if len(unfinished) > LONGEST_ENTRY:
            raise InputError(f"{self.file} goes on for a megabyte without an end of line. {_FORMATS}")

    def _bad_entry(self, entry: Entry, problem: str) -> InputError:
        word = entry.word[:40].decode(errors="replace")
        return InputError(f"{self.file}: the entry for {word!r}, at byte {entry.offset:,}, {problem}")


def check_vector_file(path: str, settings: VectorSettings) -> None:
    """Raise InputError unless the file's first entries can be read."""
    source = VectorFile.open(path, settings)
    entries = next(filter(None, source.batches(source.start)), [])
    if not entries:
        source.check_count(0)
    source.matrix(entries[:10])


def decode_words(entries: list[Entry]) -> list[str | None]:
    """The entries' words in NFC, or None where one is not UTF-8, as when word2vec cut it inside a character."""
    words: list[str | None] = []
    for entry in entries:
        try:
            words.append(unicodedata.normalize("NFC", entry.word.decode()))
        except UnicodeDecodeError:
            words.append(None)
    return words


def _choose_member(path: str, files: list[File], member: str | None) -> File:
    """The only file at `path`, or the one whose name is, or else contains, `member`."""
    if len(files) == 1:
        return files[0]
    named = [file for file in files if file.name == member] or [file for file in files if (member or "") in file.name]
    if len(named) == 1:
        return named[0]
    names = ", ".join(file.name for file in files[:20])
    problem = f"vectors.member={member} fits {len(named)} of them. " if member else ""
    raise InputError(f"{path} holds several files: {names}. {problem}Pick one with --set vectors.member=NAME.")


def _count_numbers(first_line: bytes) -> int:
    """The dimension of a file without a header: how many numbers end its first line. The first field is the word."""
    fields_after_word = first_line.split()[1:]
    return len(list(takewhile(_is_number, reversed(fields_after_word))))


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
