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


@dataclass
class JsonLines(Table):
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
            except KeyError:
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
    """Read an element at a time, since `json.load` would hold the whole file."""

    def spans(self, size: int) -> Iterator[Span]:
        yield Span()

    def _values(self, span: Span) -> Iterator[tuple[int, Any]]:
        line, pending, expected = 1, "", "["
        failure: tuple[int, str] | None = None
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
                    if error.pos < len(text) - 16 and not error.msg.startswith("Unterminated"):
                        raise self._malformed(*failure) from error
                    break  # the element goes on in the next block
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
