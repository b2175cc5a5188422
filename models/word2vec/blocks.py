"""Text laid out for matrix products.

A block is a few short runs of text from unrelated places. Every word of a block is scored against every other: its
neighbours in its own run are its contexts, and the words of the other runs are its noise. So each vector is read
once for dozens of pairs, and none is read only to serve as noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .corpus import END

RUNS = 4
SHORTEST_RUN = 16
NOISE_POWER = 0.75
MOST_IMPORTANCE = 8


@dataclass(frozen=True)
class Sampling:
    """How often each word is drawn. Each array ends with a row for END, which is also the padding."""

    keep: np.ndarray
    """The chance that a use of the word survives subsampling."""
    noise: np.ndarray
    """The noise distribution."""
    importance: np.ndarray
    """Weighs a word drawn from the subsampled text as if it had been drawn from `noise`."""

    @classmethod
    def from_counts(cls, counts: np.ndarray, sample: float) -> Self:
        share = counts / counts.sum()
        # In a tiny vocabulary every word is above `sample`, and thinning them all would leave no pairs.
        rarity = max(sample, 1 / len(counts)) / share
        keep = np.minimum(1, np.sqrt(rarity) + rarity) if sample else np.ones(len(counts))
        drawn = _normalized(share * keep)
        noise = _normalized(np.minimum(_normalized(share**NOISE_POWER), MOST_IMPORTANCE * drawn))
        columns = np.append(keep, 0), np.append(noise, 1), np.append(noise / drawn, 0)
        return cls(*(column.astype(np.float32) for column in columns))


@dataclass(frozen=True)
class Layout:
    window: int

    @property
    def run(self) -> int:
        return max(SHORTEST_RUN, 2 * self.window)

    @property
    def width(self) -> int:
        return RUNS * self.run

    def context_weights(self) -> np.ndarray:
        """[width, width]: the chance that word2vec's random window takes in each pair."""
        places = np.arange(self.width)
        distance = np.abs(places[:, None] - places)
        chance = np.clip((self.window + 1 - distance) / self.window, 0, 1) * (distance > 0) * self._same_run()
        uncut = np.maximum(self.run - distance, 1) / self.run  # makes up for the pairs that a run's ends separate
        return (chance / uncut).astype(np.float32)

    def noise_weights(self, negatives: int) -> np.ndarray:
        """[width, width]: the noise of one context, shared among the words of the other runs."""
        return (~self._same_run() * negatives / (self.width - self.run)).astype(np.float32)

    def cut(
        self, ids: np.ndarray, sampling: Sampling, blocks: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Subsample ids and shuffle them in runs. Gives words and their documents, both [steps, blocks, width]."""
        kept = np.flatnonzero(random.random(len(ids), np.float32) < sampling.keep.take(ids))
        lead = int(random.integers(self.run))  # so that runs end at other words each time
        step = blocks * self.width
        size = -(-(lead + len(kept) + 1) // step) * step
        words = np.full(size, len(sampling.keep) - 1, np.int32)
        documents = np.arange(-size, 0, dtype=np.int32)  # padding is nobody's context
        words[lead : lead + len(kept)] = ids.take(kept)
        documents[lead : lead + len(kept)] = np.cumsum(ids == END, dtype=np.int32).take(kept)
        order = random.permutation(size // self.run)
        words, documents = (a.reshape(-1, self.run).take(order, 0) for a in (words, documents))
        return words.reshape(-1, blocks, self.width), documents.reshape(-1, blocks, self.width)

    def _same_run(self) -> np.ndarray:
        runs = np.arange(self.width) // self.run
        return runs[:, None] == runs


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()
