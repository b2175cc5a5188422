"""Scores of word vectors on files of analogies and of word similarities, in the formats that gensim reads."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

import numpy as np

from ...config.errors import InputError
from ...config.sections.word2vec import Word2VecSettings
from .. import storage
from .arrays import unit_length
from .word_vectors import WordVectors

ANALOGY_WORDS = 30_000
"""Questions and answers are limited to this many of the commonest words, as is usual."""
QUESTIONS_AT_ONCE = 256
ALIGNED_WORDS = 5000
_CELL_SEPARATOR = re.compile(r"[\t,;]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Analogies:
    """A file of questions `a b c d`: a is to b as c is to d."""

    name: str
    items: list[list[str]]

    @classmethod
    def read(cls, path: str) -> Self:
        questions = []
        for number, line in _lines(path):
            if len(words := line.split()) != 4:
                raise InputError(f"{path}, line {number}: an analogy is four words, such as `man king woman queen`.")
            questions.append(words)
        return cls(f"analogy/{PurePosixPath(path).stem}", questions)

    def answer(self, vectors: WordVectors) -> np.ndarray:
        """For each question 1 if the nearest word is right, 0 if not, and NaN if one of its words is unknown."""
        common = WordVectors(vectors.words[:ANALOGY_WORDS], vectors.matrix[:ANALOGY_WORDS])
        known, rows = _known_rows(common, self.items)
        answers = np.full(len(self.items), np.nan)
        for start in range(0, len(rows), QUESTIONS_AT_ONCE):
            batch = slice(start, start + QUESTIONS_AT_ONCE)
            given, expected = rows[batch, :3], rows[batch, 3]
            a, b, c = (common.unit[words] for words in given.T)
            cosines = (b - a + c) @ common.unit.T  # [questions, words]
            np.put_along_axis(cosines, given, -np.inf, axis=1)  # a question's own words are no answer
            answers[known[batch]] = cosines.argmax(axis=1) == expected
        return answers

    def score(self, answers: np.ndarray, items: np.ndarray) -> float:
        """Accuracy on the items with these numbers."""
        return float(answers[items].mean())


@dataclass(frozen=True)
class Similarities:
    """A file of word pairs, each with people's rating of how alike the two are."""

    name: str
    items: list[list[str]]
    ratings: np.ndarray

    @classmethod
    def read(cls, path: str) -> Self:
        pairs, ratings = [], []
        for position, (number, line) in enumerate(_lines(path)):
            cells = _CELL_SEPARATOR.split(line) if _CELL_SEPARATOR.search(line) else re.split(" +", line)
            fields = [cell.strip(' "') for cell in cells]
            may_be_header = position == 0 and len(fields) == 3
            if len(fields) == 3 and all(fields) and _NUMBER.fullmatch(fields[2]):
                pairs.append(fields[:2])
                ratings.append(float(fields[2]))
            elif not may_be_header:
                raise InputError(f"{path}, line {number}: give two words and a score, such as `tiger cat 7.35`.")
        return cls(f"similarity/{PurePosixPath(path).stem}", pairs, np.array(ratings))

    def answer(self, vectors: WordVectors) -> np.ndarray:
        """Each pair's cosine, or NaN if one of its words is unknown."""
        known, rows = _known_rows(vectors, self.items)
        answers = np.full(len(self.items), np.nan)
        if len(known):
            answers[known] = (vectors.unit[rows[:, 0]] * vectors.unit[rows[:, 1]]).sum(1)
        return answers

    def score(self, answers: np.ndarray, items: np.ndarray) -> float:
        """Spearman's correlation with the ratings, or 0 where either side is constant."""
        from scipy.stats import spearmanr  # slow to import, and checking a file does not need it

        cosines, ratings = answers[items], self.ratings[items]
        return float(spearmanr(cosines, ratings).statistic) if np.ptp(cosines) and np.ptp(ratings) else 0.0


WordTest = Analogies | Similarities
"""`answer` gives a number for each item, and `score` sums up any selection of them, so that items can be resampled."""


def read_word_tests(settings: Word2VecSettings) -> list[WordTest]:
    """Read the analogy and similarity files that the settings name. It is quick enough to do before a run."""
    tests: list[WordTest] = [*map(Analogies.read, settings.analogy_files)]
    tests += map(Similarities.read, settings.similarity_files)
    if len({test.name for test in tests}) < len(tests):
        raise InputError("Two of the analogy or similarity files have one name, which names their score. Rename one.")
    return tests


def alignment(old: WordVectors, new: WordVectors) -> float:
    """The median cosine between the two vectors of each of `old`'s commonest words. 0 if they cannot be compared."""
    shared = list(itertools.islice(filter(new.__contains__, old.words), ALIGNED_WORDS))
    if not shared or old.matrix.shape[1] != new.matrix.shape[1]:
        return 0.0
    return median_cosine(old[shared], new[shared])


def median_cosine(one: np.ndarray, other: np.ndarray) -> float:
    """Between the corresponding rows of two matrices [rows, dim]."""
    return float(np.median((unit_length(one) * unit_length(other)).sum(axis=1)))


def known_items(*answers: np.ndarray) -> np.ndarray:
    """The numbers of the items that every set of vectors could answer."""
    return np.flatnonzero(~np.isnan(answers).any(0))


def _known_rows(vectors: WordVectors, items: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the items whose words all have a vector [known], and those words' rows [known, words]."""
    distinct_words = {word for item in items for word in item}
    row_of_word = {word: vectors.find(word) for word in distinct_words}
    item_rows = [[row_of_word[word] for word in item] for item in items]
    known = [number for number, rows in enumerate(item_rows) if None not in rows]
    return np.array(known, int), np.array([item_rows[number] for number in known], int)


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """A file's items with their line numbers. Blank lines, `#` comments and `:` section titles are left out."""
    storage.check_url(path)
    with storage.open_file(path) as file:
        try:
            text = file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = [(number, line.strip().rstrip(",;")) for number, line in enumerate(text.splitlines(), 1)]
    items = [(number, line) for number, line in lines if line and line[0] not in "#:"]
    if not items:
        raise InputError(f"{path} holds no analogies or word pairs. Check the path.")
    yield from items
