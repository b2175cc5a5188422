"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ...config.errors import InputError
from ..lines import Span, cut_at_lines, read_lines, read_text, row_limit, too_long
from .columns import fold
from .table import Records, Table

# Numbers stay as typed, so that the label 1.10 is not 1.1. NaN is how pandas writes a missing value.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_SAMPLED_ROWS = 200
_LONGEST_TOKEN = 16
"""An error this near a block's end may be only a literal or an escape that the block cut in two."""


@dataclass
class JsonLines(Table):
    """A file with an object on each line. Its columns are the keys of its first objects."""

    @cached_property
    def names(self) -> list[str]:
        keys: list[str] = []
        seen: set[str] = set()
        for _, record in islice(self._objects(Span()), _SAMPLED_ROWS):
            keys += [key for key in record if fold(key) not in seen]
            seen.update(map(fold, record))
        if not keys:
            raise InputError(f"{self.file} is empty. It needs an object for each text.")
        return keys

    def spans(self, size: int) -> Iterator[Span]:
        return cut_at_lines(self.file, self.settings, size)

    def records(self, columns: list[int], span: Span) -> Records:
        keys = [self.names[column] for column in columns]
        for line, record in self._objects(span):
            try:
                cells = [record[key] for key in keys]
            except KeyError:  # the key is missing, or spelt another way in this row
                folded = {fold(key): value for key, value in record.items()}
                cells = [folded.get(fold(key)) for key in keys]
            yield line, cells

    def _objects(self, span: Span) -> Iterator[tuple[int, dict]]:
        for line, value in self._values(span):
            if not isinstance(value, dict):
                raise self._malformed(line, "this row is not an object")
            yield line, value

    def _values(self, span: Span) -> Iterator[tuple[int, Any]]:
        for line, text in enumerate(read_lines(self.file, self.settings, span), span.first_line):
            if text := text.strip().removeprefix("\ufeff"):
                try:
                    yield line, _DECODER.decode(text)
                except (json.JSONDecodeError, RecursionError) as error:
                    raise self._malformed(line, getattr(error, "msg", "nested too deeply")) from error

    def _malformed(self, line: int, cause: str) -> InputError:
        return InputError(
            f"{self.file}, line {line}: malformed JSON ({cause}). The file must hold one object on each line, "
            'such as {"text": "good", "label": "pos"}, or one array of such objects.'
        )


@dataclass
class JsonArray(JsonLines):
    """A file that is one array of objects. It is read an element at a time, since `json.load` would hold it all."""

    def spans(self, size: int) -> Iterator[Span]:
        yield Span()

    def _values(self, span: Span) -> Iterator[tuple[int, Any]]:
        line, pending = 1, ""
        # The punctuation that may come next: "[" at the start, "]" where an element may come too, ",]" after an
        # element, and nothing after the end.
        expected = "["
        failure: tuple[int, str] | None = None  # the line and cause, should no more text come
        for block in read_text(self.file, self.settings, span):
            text, position, failure = pending + block, 0, None
            while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
                line, position = line + text.count("\n", position, start), start
                if text[start] in expected:
                    position, expected = start + 1, "" if text[start] == "]" else "]"
                    continue
                if expected != "]":
                    raise self._malformed(line, f"unexpected {text[start]!r}")
                try:
                    value, position = _DECODER.raw_decode(text, start)
                except json.JSONDecodeError as error:
                    failure = line + text.count("\n", start, error.pos), error.msg
                    if error.pos >= len(text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated"):
                        break  # the element may go on in the next block
                    raise self._malformed(*failure) from error
                except RecursionError as error:
                    raise self._malformed(line, "nested too deeply") from error
                yield line, value
                line, expected = line + text.count("\n", start, position), ",]"
            pending = text[position:]
            if len(pending) > row_limit(self.settings):
                raise too_long(self.file, line, self.settings)
        if expected:
            raise self._malformed(*failure or (line, "the array is not closed"))


def looks_like_json_lines(head: str) -> bool:
    try:
        return isinstance(_DECODER.decode(head.lstrip().partition("\n")[0]), dict)
    except (json.JSONDecodeError, RecursionError):
        return False
