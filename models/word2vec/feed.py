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
from .sizes import SIZES

SAMPLE_SPANS, SAMPLE_WORDS = 64, 8192
"""The loss curve is measured on about this many words, which are drawn from this many spans."""
CHUNK_STREAM, EPOCH_STREAM = 0, 1
"""Joined to the seed, these keep the random numbers of chunks apart from those of epochs."""


class Chunk(NamedTuple):
    """Consecutive training steps. Replicas share out the blocks of each."""

    words: np.ndarray
    """int32 [steps, blocks, width]: the words' ids."""
    documents: np.ndarray
    """int32 [steps, blocks, width]: equal where two words share a document."""
    rates: np.ndarray
    """float32 [steps]: the learning rates."""


class Feed:
    """Sizes a training's steps and chunks, and makes each chunk on demand. Its length is the number of chunks."""

    def __init__(
        self, corpus: EncodedCorpus, settings: Word2VecSettings, seed: int, device: str = "cpu", replicas: int = 1
    ) -> None:
        """`device` is the kind to size the steps for, unless the settings name one."""
        self.corpus, self.settings, self.seed = corpus, settings, seed
        self.sizes = SIZES[settings.sized_for or device]
        self.sampling = Sampling.from_counts(corpus.counts, settings.sample)
        self.layout = BlockLayout(settings.window)
        self.epochs = settings.epochs or default_epochs(int(corpus.counts.sum()))

        kept_words = float(corpus.counts @ self.sampling.keep[:-1]) * corpus.trained_share * self.epochs
        width = self.layout.width
        self.blocks_in_step = replicas * self.sizes.step_blocks(kept_words / replicas, settings.dim, width)
        # The schedule counts the steps that one CPU would take, so that it is the same on any devices.
        self.schedule_steps = kept_words / (SIZES["cpu"].step_blocks(kept_words, settings.dim, width) * width)

        self._span_visits = len(corpus.training_spans) * self.epochs
        chunk_spans = replicas * self.sizes.chunk_spans(self._span_visits // replicas)
        self._chunk_count = math.ceil(self._span_visits / chunk_spans)
        self._span_order = functools.lru_cache(maxsize=2)(self._shuffle_spans)

    def __len__(self) -> int:
        return self._chunk_count

    def chunk(self, number: int) -> Chunk:
        """Read, subsample and shuffle one chunk's share of the text."""
        first_visit = number * self._span_visits // len(self)
        next_visit = (number + 1) * self._span_visits // len(self)
        spans = [self._span_at(visit) for visit in range(first_visit, next_visit)]
        random = np.random.default_rng([self.seed, CHUNK_STREAM, number])
        words, documents = self._cut(spans, self.blocks_in_step, random)
        steps = np.linspace(self.step_at(number), self.step_at(number + 1), len(words), endpoint=False)
        return Chunk(words, documents, learning_rates(self.settings, steps, self.schedule_steps))

    def step_at(self, chunk_number: int) -> float:
        """Where a chunk starts in the learning rate's schedule."""
        return self.schedule_steps * chunk_number / len(self)

    def training_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A fixed sample from all over the training text: words and documents, both [blocks, 1, width]."""
        random = np.random.default_rng(0)
        words, documents = self._cut(random.choice(self.corpus.training_spans, SAMPLE_SPANS).tolist(), 1, random)
        blocks = math.ceil(SAMPLE_WORDS / self.layout.width)
        return words[:blocks], documents[:blocks]

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The text that is never trained on: words and documents, both [blocks, 1, width]."""
        return self._cut(self.corpus.held_out_spans, 1, np.random.default_rng(0))

    def _cut(self, spans: list[int], blocks: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.cut(self.corpus.read(spans), self.sampling, blocks, random)

    def _span_at(self, visit: int) -> int:
        """The span that the training reads after `visit` others, counted through all epochs."""
        epoch, position = divmod(visit, len(self.corpus.training_spans))
        return self._span_order(epoch)[position]

    def _shuffle_spans(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, EPOCH_STREAM, epoch]).permutation(self.corpus.training_spans)
