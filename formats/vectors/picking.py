"""Picks a vocabulary's vectors out of a file, in parts that any worker can read. No other numbers are parsed."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from .files import Entry, VectorFile, decode_words
from .word_vectors import WordVectors, fold


@dataclass
class Picked:
    """What one part of the file gave."""

    offsets: list[int] = field(default_factory=list)
    """Where each of `spellings` stands in the file."""
    spellings: list[str] = field(default_factory=list)
    """The picked words, as the file spells them."""
    matrices: list[np.ndarray] = field(default_factory=list)
    """Concatenated, these are [spellings, dim]."""
    extra_words: list[str] = field(default_factory=list)
    entries: int = 0
    """How many the part holds, picked or not."""
    undecodable: int = 0
    """How many of those have a word that is not UTF-8."""


@dataclass(frozen=True)
class Picker:
    """Finds some words' vectors in a file: `read` each of `source.parts`, in any order, then `merge` the results."""

    source: VectorFile
    wanted: list[str]
    lowercase: bool
    extra_words: int
    """How many words to keep beyond the wanted ones, from the top of the file."""
    are_tokens: Callable[[list[str]], Iterable[bool]]
    """Whether the tokeniser can yield each word. One that it splits, such as `well-known`, is of no use."""

    def read(self, start: int, stop: int | None) -> Picked:
        """Pick from one byte range. The first range also gives the extra words, and reads past its end if it must."""
        picked = Picked()
        with ThreadPoolExecutor(1) as parser:  # Arrow parses without the interpreter's lock, so the scan can go on
            picked.matrices = list(parser.map(self.source.matrix, self._scan(start, stop, picked)))
        return picked

    def merge(self, parts: list[Picked]) -> WordVectors:
        """Join the parts into the vectors of the wanted words that the file knows, then of the extra words.

        Each word gets its own spelling's vector if the file has that, else that of its first spelling in any case.
        """
        self.source.check_count(sum(part.entries for part in parts))
        offsets = [offset for part in parts for offset in part.offsets]
        spellings = [word for part in parts for word in part.spellings]
        no_rows = np.empty((0, self.source.dim), np.float32)
        matrix = np.concatenate([no_rows, *(matrix for part in parts for matrix in part.matrices)])

        row_of_spelling: dict[str, int] = {}
        row_of_folded: dict[str, int] = {}
        for row in np.argsort(offsets).tolist():  # in the file's order, so that the first spelling wins
            row_of_spelling.setdefault(spellings[row], row)
            row_of_folded.setdefault(fold(spellings[row]), row)

        words = [word for word in self.wanted if fold(word) in row_of_folded]
        words += [word for part in parts for word in part.extra_words]
        rows = [row_of_spelling.get(word, row_of_folded[fold(word)]) for word in words]
        return WordVectors(words, matrix[rows])

    def _scan(self, start: int, stop: int | None, picked: Picked) -> Iterator[list[Entry]]:
        """Yield batches of the entries whose numbers are needed, and record everything else in `picked`."""
        extras_left = self.extra_words if start == self.source.start else 0
        known = set(self.wanted)
        wanted_folded = set(map(fold, self.wanted))
        extras_folded: set[str] = set()
        for batch in self.source.batches(start):
            words = decode_words(batch)
            in_this_part = len(batch) if stop is None else sum(entry.offset < stop for entry in batch)
            picked.entries += in_this_part
            picked.undecodable += words[:in_this_part].count(None)

            if extras_left:
                extras = self._new_words(words, known)[:extras_left]
                known.update(extras)
                extras_folded.update(map(fold, extras))
                picked.extra_words += extras
                extras_left -= len(extras)
            needed = [
                (entry, word)
                for entry, word in zip(batch, words, strict=True)
                if word and ((folded := fold(word)) in wanted_folded or folded in extras_folded)
            ]
            if not extras_left:
                # Other parts do not seek the extra words' later spellings, and the split must not change the result.
                extras_folded.clear()

            if needed:
                picked.offsets += [entry.offset for entry, _ in needed]
                picked.spellings += [word for _, word in needed]
                yield [entry for entry, _ in needed]
            if in_this_part < len(batch) and not extras_left:
                return

    def _new_words(self, words: list[str | None], known: set[str]) -> list[str]:
        """The words that could be extra ones, as the model would spell them, each once and in order."""
        distinct = dict.fromkeys(fold(word) if self.lowercase else word for word in words if word)
        new = [word for word in distinct if word not in known]
        return [word for word, usable in zip(new, self.are_tokens(new), strict=True) if usable]
