"""Words with their vectors, whether trained here or read from a file."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ...config.errors import InputError
from .. import storage

WORDS_FILE, MATRIX_FILE = "words.txt", "vectors.npy"


def fold(word: str) -> str:
    """What the spellings of a word have in common, whatever their case and however their accents are composed."""
    return unicodedata.normalize("NFC", word.lower())


def unit_length(matrix: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays."""
    lengths = np.sqrt(np.einsum("...i,...i", matrix, matrix))[..., None]
    return matrix / np.where(lengths > 0, lengths, 1)


@dataclass(frozen=True, eq=False)
class WordVectors:
    words: list[str]
    """In NFC."""
    matrix: np.ndarray
    """float32 [words, dim]."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / MATRIX_FILE).exists():
            raise InputError(f"{folder} holds no word vectors. Name a workspace or a version made by textmill embed.")
        words = (folder / WORDS_FILE).read_bytes().decode().split("\n")[:-1]
        return cls(words, np.load(folder / MATRIX_FILE))

    def save(self, folder: Path | str) -> None:
        """The folder may be a URL, as a Beam worker needs."""
        with storage.create_file(f"{folder}/{WORDS_FILE}") as file:
            file.write("".join(f"{word}\n" for word in self.words).encode())
        with storage.create_file(f"{folder}/{MATRIX_FILE}") as file:
            np.save(file, self.matrix)

    @cached_property
    def unit(self) -> np.ndarray:
        return unit_length(self.matrix)

    def find(self, word: str) -> int | None:
        """The row of a word as it is spelt, else of its first spelling in any case."""
        row = self._rows.get(unicodedata.normalize("NFC", word))
        return self._folded_rows.get(fold(word)) if row is None else row

    def row(self, word: str) -> int:
        if (row := self.find(word)) is not None:
            return row
        alike = difflib.get_close_matches(fold(word), self.words[:50_000], cutoff=0.75)
        hint = f"Did you mean {', '.join(alike)}?" if alike else "Give a single word that is common in the corpus."
        raise InputError(f"{word!r} is not among the {len(self.words):,} words that have a vector. {hint}")

    def neighbors(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words, each with its cosine similarity."""
        row = self.row(word)
        return self._nearest(self.unit[row], [row], count)

    def analogy(self, a: str, b: str, c: str, count: int = 10) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to these words."""
        rows = [self.row(word) for word in (a, b, c)]
        return self._nearest(self.analogy_targets(np.array(rows)), rows, count)

    def analogy_targets(self, rows: np.ndarray) -> np.ndarray:
        """b - a + c at unit length, for rows [..., 3]."""
        return unit_length(self.unit[rows[..., 1]] - self.unit[rows[..., 0]] + self.unit[rows[..., 2]])

    def _nearest(self, target: np.ndarray, given: Sequence[int], count: int) -> list[tuple[str, float]]:
        cosines = self.unit @ target
        best = np.argsort(-cosines, kind="stable")[: count + len(given)]
        return [(self.words[row], float(cosines[row])) for row in best if row not in given][:count]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        return {fold(word): row for word, row in reversed(self._rows.items())}
