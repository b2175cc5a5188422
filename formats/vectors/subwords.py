"""Vectors of character n-grams, which give any word a vector from its spelling."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from .. import storage
from .arrays import read_list, unit_length, write_array, write_list

NGRAM_LENGTHS = (3, 4, 5)
WORD_START, WORD_END = "<", ">"
NGRAMS_FILE, MATRIX_FILE, TYPICAL_FILE = "ngrams.txt", "ngrams.npy", "typical_word.json"


def ngrams_of(word: str) -> list[str]:
    """A word's n-grams, in lower case and NFD, with its two ends marked: `<ca`, `cat`, `at>`, `<cat`, ..."""
    marked = f"{WORD_START}{unicodedata.normalize('NFD', word).lower()}{WORD_END}"
    return [marked[start : start + length] for length in NGRAM_LENGTHS for start in range(len(marked) - length + 1)]


def subword_files(vector_file: str) -> list[str]:
    """The files of the subwords beside a vector file, as a published version may have. Else none."""
    files = [Path(vector_file).parent / name for name in (NGRAMS_FILE, MATRIX_FILE, TYPICAL_FILE)]
    return list(map(str, files)) if all(map(Path.exists, files)) else []


class TypicalWord(BaseModel):
    """Where trained vectors lie. A vector from a spelling is put among them, so that their cosines are alike."""

    length: float
    centre: list[float]
    """[dim]: a share of the mean of the vectors at length 1."""
    radius: float
    """How far from that mean a common word is."""

    def offset_and_scale(self) -> tuple[np.ndarray, float]:
        """A spelling's vector is `offset [dim] + scale * its direction`."""
        return self.length * np.array(self.centre, np.float32), self.length * self.radius


@dataclass(frozen=True, eq=False)
class Subwords:
    """The sum of a word's n-gram vectors says in which direction it lies from the centre of all words."""

    ngrams: list[str]
    """The commonest first."""
    matrix: np.ndarray
    """float16 [ngrams, dim]."""
    typical: TypicalWord

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """Read what `save` wrote, or None if the folder has no subwords."""
        if not (folder / MATRIX_FILE).exists():
            return None
        typical = TypicalWord.model_validate_json((folder / TYPICAL_FILE).read_bytes())
        return cls(read_list(folder / NGRAMS_FILE), np.load(folder / MATRIX_FILE), typical)

    def save(self, folder: Path | str) -> None:
        write_list(f"{folder}/{NGRAMS_FILE}", self.ngrams)
        write_array(f"{folder}/{MATRIX_FILE}", self.matrix)
        storage.write_whole(f"{folder}/{TYPICAL_FILE}", self.typical.model_dump_json().encode())

    def directions(self, words: Sequence[str]) -> np.ndarray:
        """float32 [words, dim]: of length 1, or zeros for a word that has none of the n-grams."""
        sums = np.zeros((len(words), self.matrix.shape[1]), np.float32)
        for place, word in enumerate(words):
            rows = [self._rows[ngram] for ngram in ngrams_of(word) if ngram in self._rows]
            sums[place] = self.matrix[rows].sum(axis=0, dtype=np.float32)
        return unit_length(sums)

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        """float32 [words, dim]: the vector that each word's spelling gives."""
        offset, scale = self.typical.offset_and_scale()
        return offset + scale * self.directions(words)

    def commonest(self, count: int) -> Self:
        """These subwords with at most so many n-grams."""
        return replace(self, ngrams=self.ngrams[:count], matrix=self.matrix[:count])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {ngram: row for row, ngram in enumerate(self.ngrams)}
