"""All that a version of word vectors stores: enough to embed texts as its export does, and to train it further."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...config.word_pattern import PHRASE_JOINER
from ..records.manifest import EXTRA
from .arrays import read_list, write_list
from .pooling import Weighting
from .word_vectors import WordVectors

STATE_FILE, PHRASES_FILE = "state.npz", "phrases.txt"
Phrase = tuple[str, str]


@dataclass(frozen=True, eq=False)
class VectorSpace:
    """Word vectors with what their training knew. Every array has a row for each of their words."""

    vectors: WordVectors
    counts: np.ndarray
    """int64 [words]: the uses in all the text that they have learnt from."""
    contexts: np.ndarray
    """[words, dim]: skip-gram's other table. A row of zeros has not been learnt."""
    weighting: Weighting | None
    """None if a text's embedding is the plain mean."""
    phrases: list[Phrase]

    @classmethod
    def load(cls, export: Path) -> Self:
        """Read a version. One of textmill 0.1 has only its vectors, and their counts in its graph's vocabulary."""
        folder = export / EXTRA
        vectors = WordVectors.load(folder)
        if not (folder / STATE_FILE).exists():
            counts = [int(line.rpartition("\t")[2]) for line in read_list(export / "assets" / "word")[1:]]
            if len(counts) != len(vectors):
                raise ValueError(f"{STATE_FILE} is missing")
            return cls(vectors, np.array(counts), np.zeros_like(vectors.matrix), weighting=None, phrases=[])
        phrases = [(first, second) for first, second in map(str.split, read_list(folder / PHRASES_FILE))]
        with np.load(folder / STATE_FILE) as state:
            weighting = Weighting(state["weights"], state["common"]) if "weights" in state else None
            return cls(vectors, state["counts"], state["contexts"].astype(np.float32), weighting, phrases)

    def save(self, export: Path) -> None:
        folder = export / EXTRA
        self.vectors.save(folder)
        write_list(f"{folder}/{PHRASES_FILE}", map(" ".join, self.phrases))
        weighting = vars(self.weighting) if self.weighting else {}
        np.savez(folder / STATE_FILE, counts=self.counts, contexts=self.contexts.astype(np.float16), **weighting)

    def text_terms(self, tokens: Sequence[str], phrases: Sequence[Phrase]) -> tuple[np.ndarray, np.ndarray]:
        """What each token adds to the sum of a text [tokens, dim], and how many vectors that is [tokens].

        One of the `phrases` that has no vector adds its two words. All of those are among the tokens.
        """
        rows = self.vectors.exact_rows(tokens)
        terms, sizes = self._word_terms()[rows], (rows >= 0).astype(np.float32)
        lacking = np.flatnonzero(rows < 0).tolist()
        terms[lacking] = 0
        if subwords := self.vectors.subwords:
            offset, scale = self.spelling_term()
            terms[lacking] = offset + scale * subwords.directions([tokens[place] for place in lacking])
            sizes[lacking] = 1

        place_of = {token: place for place, token in enumerate(tokens)}
        for pair in phrases:
            if rows[own := place_of[PHRASE_JOINER.join(pair)]] < 0:
                words = [place_of[word] for word in pair]
                terms[own], sizes[own] = terms[words].sum(axis=0), sizes[words].sum()
        return terms, sizes

    def spelling_term(self) -> tuple[np.ndarray, float]:
        """With subwords, an unknown word adds `offset [dim] + scale * its spelling's direction` to a text's sum."""
        assert self.vectors.subwords
        typical = self.vectors.subwords.typical
        if self.weighting:  # so a sign or a number whose spelling says nothing adds nothing
            return np.zeros(len(typical.centre), np.float32), typical.radius
        return typical.offset_and_scale()

    def _word_terms(self) -> np.ndarray:
        if not self.weighting:
            return self.vectors.matrix
        return self.weighting.weights[:, None] * (self.vectors.unit - self.weighting.common)
