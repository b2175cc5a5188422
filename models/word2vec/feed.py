"""A whole training as numbered chunks of steps. A chunk depends on the seed and its number alone."""

import functools
from typing import NamedTuple

import numpy as np

from ...config.sections.word2vec import Word2VecSettings
from .blocks import Layout, Sampling
from .corpus import Corpus
from .schedule import default_epochs, learning_rates

STEP_WORDS = 576
"""A step keeps one update for each word, so larger steps waste more; smaller ones spend their time starting ops."""
STEP_NUMBERS = 76_800
"""Long vectors take smaller steps, so that a step's rows stay in a core's cache."""
FEWEST_STEPS = 20_000
"""A short training takes smaller steps, to get nearer to this many."""
FEWEST_CHUNKS = 200
CHUNK_SPANS = (8, 128)


class Chunk(NamedTuple):
    words: np.ndarray
    """int32 [steps, blocks, width]."""
    documents: np.ndarray
    """Of the same shape, and equal where two words share a document."""
    rates: np.ndarray
    """float32 [steps]."""


class Feed:
    def __init__(self, corpus: Corpus, settings: Word2VecSettings, seed: int) -> None:
        self.corpus, self.settings, self.seed = corpus, settings, seed
        self.sampling = Sampling.from_counts(corpus.counts, settings.sample)
        self.layout = Layout(settings.window)
        self.epochs = settings.epochs or default_epochs(int(corpus.counts.sum()))
        self.trained_share = len(corpus.training) / (len(corpus.training) + len(corpus.held_out))

        kept_words = float(corpus.counts @ self.sampling.keep[:-1]) * self.trained_share * self.epochs
        step_words = min(STEP_WORDS, STEP_NUMBERS / settings.dim, kept_words / FEWEST_STEPS)
        self.blocks = max(1, int(step_words) // self.layout.width)
        self.steps = kept_words / (self.blocks * self.layout.width)
        """Expected, as subsampling is random."""
        self._spans = len(corpus.training) * self.epochs
        self._chunks = -(-self._spans // int(np.clip(self._spans // FEWEST_CHUNKS, *CHUNK_SPANS)))
        self._order = functools.lru_cache(maxsize=2)(self._shuffle)

    def __len__(self) -> int:
        return self._chunks

    def chunk(self, number: int) -> Chunk:
        places = range(number * self._spans // len(self), (number + 1) * self._spans // len(self))
        spans = [self._order(epoch)[place] for epoch, place in (divmod(p, len(self.corpus.training)) for p in places)]
        words, documents = self._cut(spans, np.random.default_rng([self.seed, 0, number]))
        steps = np.linspace(self.step_at(number), self.step_at(number + 1), len(words), endpoint=False)
        return Chunk(words, documents, learning_rates(self.settings, steps, self.steps))

    def step_at(self, number: int) -> float:
        return self.steps * number / len(self)

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        return self._cut(self.corpus.held_out, np.random.default_rng(0))

    def _cut(self, spans: list[int], random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.cut(self.corpus.read(spans), self.sampling, self.blocks, random)

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, 1, epoch]).permutation(self.corpus.training)
