"""Words with their vectors, whether trained here or read from a file."""

import difflib
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import regex

from ...config.errors import InputError
from ...config.sections.vectors import VectorSettings
from ...config.word_pattern import PHRASE_JOINER, STANDS_ALONE
from ..records.manifest import EXTRA, MANIFEST, EmbeddingsManifest
from ..records.versions import serving_folder, version_folders
from .arrays import read_list, unit_length, write_array, write_list
from .subwords import Subwords

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

WORDS_FILE, MATRIX_FILE = "words.txt", "vectors.npy"
SUGGESTED_WORDS = 50_000
"""An unknown word is compared with this many, to suggest a spelling."""
Term = str | np.ndarray
"""A word, or a vector [dim]."""


class UnknownWord(InputError, KeyError):
    """A word has no vector. It is a KeyError too, which is what gensim raises."""

    def __str__(self) -> str:
        return self.message  # KeyError would quote it


def fold(word: str) -> str:
    """A word in lower case and NFC: the key under which its different spellings match."""
    return unicodedata.normalize("NFC", word.lower())


@dataclass(frozen=True, eq=False, repr=False)
class WordVectors:
    """A vector for each of some words, with look-ups, neighbours and analogies. The calls are named as in gensim."""

    words: list[str]
    """In Unicode's NFC form. Trained vectors have the commonest first."""
    matrix: np.ndarray
    """float32 [words, dim]."""
    subwords: Subwords | None = None
    """With these, any other word has a vector too."""
    _version: Path | None = field(default=None, kw_only=True)
    """The folder of the version that they were loaded from, if any."""

    @classmethod
    def load(cls, path: str | os.PathLike[str], member: str | None = None, limit: int | None = None) -> Self:
        """Read the vectors of a workspace or of a version, or a GloVe, word2vec or fastText .vec file.

        For a file, `member` picks one out of a zip, and `limit` reads only so many words from its top.
        """
        if not Path(path).is_dir():
            from .files import VectorFile  # Arrow would double the time of a query

            return cls(*VectorFile.open(os.fspath(path), VectorSettings(member=member)).read(limit))
        served = version_folders(serving_folder(Path(path), "embeddings"))[-1:]
        places = [Path(path), Path(path, EXTRA), *(version / EXTRA for version in served)]
        folder = next((place for place in places if (place / MATRIX_FILE).exists()), None)
        if not folder:
            raise InputError(
                f"{path} holds no word vectors. Name a workspace or a version made by textmill embed, or a vector file."
            )
        words, matrix = read_list(folder / WORDS_FILE), np.load(folder / MATRIX_FILE)
        return cls(words, matrix, Subwords.load(folder), _version=folder.parent)

    def save(self, folder: Path | str) -> None:
        """Write them into a folder, which may be a URL, as a Beam worker needs."""
        write_list(f"{folder}/{WORDS_FILE}", self.words)
        write_array(f"{folder}/{MATRIX_FILE}", self.matrix)
        if self.subwords:
            self.subwords.save(folder)

    def to_gensim(self) -> "KeyedVectors":
        """A copy as gensim's KeyedVectors, without any subwords. It needs gensim, which textmill does not install."""
        from gensim.models import KeyedVectors

        copy = KeyedVectors(self.matrix.shape[1])
        copy.add_vectors(self.words, self.matrix)
        return copy

    def __repr__(self) -> str:
        subwords = ", with subwords" if self.subwords else ""
        return f"<WordVectors: {len(self):,} words of {self.matrix.shape[1]} dimensions{subwords}>"

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        """Whether the word has a vector of its own, rather than none or one from its spelling."""
        return isinstance(word, str) and self.find(word) is not None

    def __getitem__(self, word: str | Iterable[str]) -> np.ndarray:
        """A copy of a word's vector [dim], or of several words' [words, dim]."""
        if not isinstance(word, str):
            return np.array([self[one] for one in word], np.float32).reshape(-1, self.matrix.shape[1])
        if self.subwords and word.strip() and word not in self:
            return self.subwords.vectors([_as_phrase(word)])[0]
        return self.matrix[self.row(word)].copy()

    @cached_property
    def unit(self) -> np.ndarray:
        """[words, dim]: the vectors at length 1, so that their dot products are cosines."""
        return unit_length(self.matrix)

    def find(self, word: str) -> int | None:
        """The row of a word as it is spelt, else of its first spelling in any case. `new york` finds `new_york` too."""
        for spelling in dict.fromkeys([word, _as_phrase(word)]):
            row = self._rows.get(unicodedata.normalize("NFC", spelling))
            if (row := self._folded_rows.get(fold(spelling)) if row is None else row) is not None:
                return row
        return None

    def exact_rows(self, words: Iterable[str]) -> np.ndarray:
        """[words]: the row of each word in just this spelling, or -1."""
        return np.array([self._rows.get(word, -1) for word in words], np.int64)

    def row(self, word: str) -> int:
        """The row that `find` gives. For a word that has none, it raises UnknownWord with advice."""
        if (row := self.find(word)) is not None:
            return row
        pieces = regex.sub(STANDS_ALONE, r" \g<0> ", fold(word)).split()
        if len(pieces) > 1 and self._was_split_at_signs():
            raise UnknownWord(
                f"{word!r} has no vector, since texts were split into words at spaces and signs: it is read as "
                f"{', '.join(map(repr, pieces))}. Give one of those. To keep such terms whole, embed with --set "
                "text.pretokenized=true; to join common pairs of words, with --set word2vec.phrases=true."
            )
        alike = difflib.get_close_matches(fold(word), self.words[:SUGGESTED_WORDS], cutoff=0.75)
        hint = f"Did you mean {', '.join(alike)}?" if alike else "Give a single word that is common in the corpus."
        raise UnknownWord(f"{word!r} is not among the {len(self):,} words that have a vector. {hint}")

    def similarity(self, one: Term, other: Term) -> float:
        """The cosine of two words."""
        return float(self._unit_vector(one) @ self._unit_vector(other))

    def most_similar(
        self, positive: Term | Iterable[Term] = (), negative: Term | Iterable[Term] = (), topn: int = 10
    ) -> list[tuple[str, float]]:
        """The other words nearest to the sum of the `positive` terms less the `negative` ones, each with its cosine."""
        added, taken = _as_terms(positive), _as_terms(negative)
        if not added and not taken:
            raise ValueError("Give at least one word.")
        target = np.sum([*map(self._unit_vector, added), *(-self._unit_vector(term) for term in taken)], axis=0)
        given = {self.find(term) for term in (*added, *taken) if isinstance(term, str)}
        cosines = self.unit @ unit_length(target)
        best = np.argsort(-cosines, kind="stable")[: topn + len(given)].tolist()
        return [(self.words[row], float(cosines[row])) for row in best if row not in given][:topn]

    def neighbors(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words, each with its cosine similarity."""
        return self.most_similar(word, topn=count)

    def analogy(self, a: str, b: str, c: str, count: int = 10) -> list[tuple[str, float]]:
        """The likeliest ends of "`a` is to `b` as `c` is to ...", each with its cosine similarity."""
        return self.most_similar([b, c], [a], count)

    def _unit_vector(self, term: Term) -> np.ndarray:
        return unit_length(self[term] if isinstance(term, str) else np.asarray(term, np.float32))

    def _was_split_at_signs(self) -> bool:
        """Whether textmill's own tokeniser made these words. That of a file is unknown."""
        if not self._version or not (self._version / MANIFEST).exists():
            return False
        return not EmbeddingsManifest.read(self._version).settings.pretokenized

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        return {fold(word): row for word, row in reversed(self._rows.items())}  # the first spelling wins


def _as_phrase(text: str) -> str:
    return PHRASE_JOINER.join(text.split())


def _as_terms(terms: Term | Iterable[Term]) -> Sequence[Term]:
    is_one = isinstance(terms, str) or (isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "fi")
    return [terms] if is_one else list(terms)  # type: ignore[list-item]
