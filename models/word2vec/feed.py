"""A whole training as numbered chunks of steps.

A chunk depends on the seed and its number alone, so any worker can make it and a checkpoint need only count chunks.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...config.sections.word2vec import Word2VecSettings
from .blocks import BlockLayout, Sampling
from .corpus import EncodedCorpus
from .schedule import default_epochs, learning_rates

MAX_STEP_WORDS = 576
"""A step keeps one update for each word, so larger steps waste more; smaller ones spend their time starting ops."""
MAX_STEP_NUMBERS = 76_800
"""Words times dimensions. Long vectors take smaller steps, so that a step's rows stay in a core's cache."""
WANTED_STEPS = 20_000
"""A short training takes smaller steps, to get nearer to this many."""
WANTED_CHUNKS = 200
"""A short training takes smaller chunks, so that every thread has work until near the end."""
MIN_CHUNK_SPANS, MAX_CHUNK_SPANS = 8, 128
SAMPLE_SPANS, SAMPLE_WORDS = 64, 8192
"""The loss curve is measured on about this many words, which are drawn from this many spans."""
CHUNK_STREAM, EPOCH_STREAM = 0, 1
"""Joined to the seed, these keep the random numbers of chunks apart from those of epochs."""


class Chunk(NamedTuple):
    """Consecutive training steps."""

    words: np.ndarray
    """int32 [steps, blocks, width]: the words' ids."""
    documents: np.ndarray
    """int32 [steps, blocks, width]: equal where two words share a document."""
    rates: np.ndarray
    """float32 [steps]: the learning rates."""


class Feed:
    """Sizes a training's steps and chunks, and makes each chunk on demand. Its length is the number of chunks."""

    def __init__(self, corpus: EncodedCorpus, settings: Word2VecSettings, seed: int) -> None:
        self.corpus, self.settings, self.seed = corpus, settings, seed
        self.sampling = Sampling.from_counts(corpus.counts, settings.sample)
        self.layout = BlockLayout(settings.window)
        self.epochs = settings.epochs or default_epochs(int(corpus.counts.sum()))

        kept_words = float(corpus.counts @ self.sampling.keep[:-1]) * corpus.trained_share * self.epochs
        step_words = min(MAX_STEP_WORDS, MAX_STEP_NUMBERS / settings.dim, kept_words / WANTED_STEPS)
        self.blocks_in_step = max(1, int(step_words) // self.layout.width)
        self.expected_steps = kept_words / (self.blocks_in_step * self.layout.width)  # subsampling is random

        self._span_visits = len(corpus.training_spans) * self.epochs
        chunk_spans = int(np.clip(self._span_visits // WANTED_CHUNKS, MIN_CHUNK_SPANS, MAX_CHUNK_SPANS))
        self._chunk_count = math.ceil(self._span_visits / chunk_spans)
        self._span_order = functools.lru_cache(maxsize=2)(self._shuffle_spans)

    def __len__(self) -> int:
        return self._chunk_count

    def chunk(self, number: int) -> Chunk:
        """Read, subsample and shuffle one chunk's share of the text."""
        first_visit = number * self._span_visits // len(self)
        next_visit = (number + 1) * self._span_visits // len(self)
        spans = [self._span_at(visit) for visit in range(first_visit, next_visit)]
        words, documents = self._cut(spans, np.random.default_rng([self.seed, CHUNK_STREAM, number]))
        steps = np.linspace(self.step_at(number), self.step_at(number + 1), len(words), endpoint=False)
        return Chunk(words, documents, learning_rates(self.settings, steps, self.expected_steps))

    def step_at(self, chunk_number: int) -> float:
        """Where a chunk starts in the learning rate's schedule."""
        return self.expected_steps * chunk_number / len(self)

    def training_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A fixed sample from all over the training text: words and documents, both [steps, blocks, width]."""
        random = np.random.default_rng(0)
        words, documents = self._cut(random.choice(self.corpus.training_spans, SAMPLE_SPANS).tolist(), random)
        steps = math.ceil(SAMPLE_WORDS / words[0].size)
        return words[:steps], documents[:steps]

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The text that is never trained on: words and documents, both [steps, blocks, width]."""
        return self._cut(self.corpus.held_out_spans, np.random.default_rng(0))

    def _cut(self, spans: list[int], random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.cut(self.corpus.read(spans), self.sampling, self.blocks_in_step, random)

    def _span_at(self, visit: int) -> int:
        """The span that the training reads after `visit` others, counted through all epochs."""
        epoch, position = divmod(visit, len(self.corpus.training_spans))
        return self._span_order(epoch)[position]

    def _shuffle_spans(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, EPOCH_STREAM, epoch]).permutation(self.corpus.training_spans)
