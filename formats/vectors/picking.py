"""Picks a vocabulary's vectors out of a file, in parts that any worker can read. No other numbers are parsed."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from .files import Entry, VectorFile
from .word_vectors import WordVectors, fold


@dataclass
class Picked:
    """What one part of the file gave."""

    offsets: list[int] = field(default_factory=list)
    spellings: list[str] = field(default_factory=list)
    matrices: list[np.ndarray] = field(default_factory=list)
    """Between them, a row for each spelling."""
    extra_words: list[str] = field(default_factory=list)
    entries: int = 0
    undecodable: int = 0


@dataclass(frozen=True)
class Picker:
    source: VectorFile
    wanted: list[str]
    lowercase: bool
    extra_words: int
    are_tokens: Callable[[list[str]], Iterable[bool]]
    """Whether the tokeniser can yield each word. One that it splits, such as `well-known`, is of no use."""

    def read(self, start: int, stop: int | None) -> Picked:
        """The first part also finds the extra words, and reads past its end if it needs more."""
        picked = Picked()
        with ThreadPoolExecutor(1) as parser:  # Arrow parses without the interpreter's lock, so the scan can go on
            picked.matrices = list(parser.map(self.source.matrix, self._scan(start, stop, picked)))
        return picked

    def merge(self, parts: list[Picked]) -> WordVectors:
        """The wanted words that the file knows, then the extra ones. Each gets its own spelling's vector if the file
        has that, else the vector of its first spelling in any case."""
        self.source.check_count(sum(part.entries for part in parts))
        offsets = [offset for part in parts for offset in part.offsets]
        spellings = [word for part in parts for word in part.spellings]
        exact: dict[str, int] = {}
        folded: dict[str, int] = {}
        for row in np.argsort(offsets).tolist():
            exact.setdefault(spellings[row], row)
            folded.setdefault(fold(spellings[row]), row)
        words = [word for word in self.wanted if fold(word) in folded]
        words += [word for part in parts for word in part.extra_words]
        matrix = np.concatenate([self.source.matrix([]), *(matrix for part in parts for matrix in part.matrices)])
        return WordVectors(words, matrix[[exact.get(word, folded[fold(word)]) for word in words]])

    def _scan(self, start: int, stop: int | None, picked: Picked) -> Iterator[list[Entry]]:
        """Gives the entries to parse, and notes all else in `picked`."""
        room = self.extra_words if start == self.source.start else 0
        known = set(self.wanted)
        wanted_folds = set(map(fold, self.wanted))
        extra_folds: set[str] = set()
        for batch in self.source.batches(start):
            own = batch if stop is None else [entry for entry in batch if entry.offset < stop]
            words = _decode(batch)
            picked.entries += len(own)
            picked.undecodable += words[: len(own)].count(None)
            if room:
                extras = self._new_words(words, known)[:room]
                known.update(extras)
                extra_folds.update(map(fold, extras))
                picked.extra_words += extras
                room -= len(extras)
            chosen = [
                (entry, word)
                for entry, word in zip(batch, words, strict=True)
                if word and ((folded := fold(word)) in wanted_folds or folded in extra_folds)
            ]
            if not room:
                extra_folds.clear()  # other parts do not seek them, and the split must not change the result
            if chosen:
                picked.offsets += [entry.offset for entry, _ in chosen]
                picked.spellings += [word for _, word in chosen]
                yield [entry for entry, _ in chosen]
            if len(own) < len(batch) and not room:
                return

    def _new_words(self, words: list[str | None], known: set[str]) -> list[str]:
        spelt = dict.fromkeys(fold(word) if self.lowercase else word for word in words if word)
        new = [word for word in spelt if word not in known]
        return [word for word, usable in zip(new, self.are_tokens(new), strict=True) if usable]


def _decode(entries: list[Entry]) -> list[str | None]:
    """None for a word that is not UTF-8, as word2vec leaves when it cuts a long one inside a character."""
    words: list[str | None] = []
    for entry in entries:
        try:
            words.append(unicodedata.normalize("NFC", entry.word.decode()))
        except UnicodeDecodeError:
            words.append(None)
    return words
