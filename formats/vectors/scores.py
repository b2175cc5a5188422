"""Scores of word vectors on files of analogies and of word similarities, in the formats that gensim reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

import numpy as np

from ...config.errors import InputError
from ...config.sections.word2vec import Word2VecSettings
from .. import storage
from .word_vectors import WordVectors

ANALOGY_WORDS = 30_000
"""Questions and answers are limited to this many of the commonest words, as is usual."""
QUESTIONS_AT_ONCE = 256


@dataclass(frozen=True)
class Analogies:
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
        known, rows = _rows(common, self.items)
        answers = np.full(len(self.items), np.nan)
        for start in range(0, len(rows), QUESTIONS_AT_ONCE):
            batch = slice(start, start + QUESTIONS_AT_ONCE)
            cosines = common.analogy_targets(rows[batch, :3]) @ common.unit.T
            np.put_along_axis(cosines, rows[batch, :3], -np.inf, 1)
            answers[known[batch]] = cosines.argmax(1) == rows[batch, 3]
        return answers

    def score(self, answers: np.ndarray, items: np.ndarray) -> float:
        """Accuracy on the items with these numbers."""
        return float(answers[items].mean())


@dataclass(frozen=True)
class Similarities:
    name: str
    items: list[list[str]]
    ratings: np.ndarray

    @classmethod
    def read(cls, path: str) -> Self:
        pairs, ratings = [], []
        for place, (number, line) in enumerate(_lines(path)):
            fields = [field.strip(' "') for field in re.split(r"[\t,;]" if re.search(r"[\t,;]", line) else " +", line)]
            if len(fields) == 3 and all(fields) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", fields[2]):
                pairs.append(fields[:2])
                ratings.append(float(fields[2]))
            elif place or len(fields) != 3:  # the first line may name the columns
                raise InputError(f"{path}, line {number}: give two words and a score, such as `tiger cat 7.35`.")
        return cls(f"similarity/{PurePosixPath(path).stem}", pairs, np.array(ratings))

    def answer(self, vectors: WordVectors) -> np.ndarray:
        """Each pair's cosine, or NaN if one of its words is unknown."""
        known, rows = _rows(vectors, self.items)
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


def read_word_tests(settings: Word2VecSettings) -> list[WordTest]:
    """Quick enough to check the files before a run starts."""
    tests: list[WordTest] = [*map(Analogies.read, settings.analogy_files)]
    tests += map(Similarities.read, settings.similarity_files)
    if len({test.name for test in tests}) < len(tests):
        raise InputError("Two of the analogy or similarity files have one name, which names their score. Rename one.")
    return tests


def known_items(*answers: np.ndarray) -> np.ndarray:
    """The numbers of the items that every set of vectors could answer."""
    return np.flatnonzero(~np.isnan(answers).any(0))


def _rows(vectors: WordVectors, items: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    found = {word: vectors.find(word) for word in {word for item in items for word in item}}
    rows = {number: [found[word] for word in item] for number, item in enumerate(items)}
    known = [number for number in rows if None not in rows[number]]
    return np.array(known, int), np.array([rows[number] for number in known], int)


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without blank ones, empty last cells, `#` comments and `:` section titles."""
    storage.check_url(path)
    with storage.open_file(path) as file:
        try:
            text = file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = [(number, line.strip().rstrip(",;")) for number, line in enumerate(text.splitlines(), 1)]
    if not (items := [(number, line) for number, line in lines if line and line[0] not in "#:"]):
        raise InputError(f"{path} holds no analogies or word pairs. Check the path.")
    yield from items
