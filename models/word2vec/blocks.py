"""Text laid out for matrix products.

A block is a few short runs of text from unrelated places. Every word of a block is scored against every other: its
neighbours in its own run are its contexts, and the words of the other runs are its noise. So each vector is read
once for dozens of pairs, and none is read only to serve as noise.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from .corpus import END

RUNS_IN_BLOCK = 4
SHORTEST_RUN = 16
NOISE_POWER = 0.75
"""word2vec draws noise words by their counts raised to this power."""
MAX_IMPORTANCE = 8
"""About the largest weight that one use of a rare word gets as noise. More would make its updates erratic."""


@dataclass(frozen=True)
class Sampling:
    """How often each word is drawn. Each array is float32 [vocabulary + 1]; the last entry is for END and padding."""

    keep: np.ndarray
    """The chance that a use of the word survives subsampling."""
    noise: np.ndarray
    """The noise distribution."""
    importance: np.ndarray
    """The importance weight that makes a word drawn from the subsampled text count as if drawn from `noise`."""

    @classmethod
    def from_counts(cls, counts: np.ndarray, sample: float) -> Self:
        """word2vec's subsampling and noise for words with these counts [vocabulary]. A `sample` of 0 keeps all."""
        frequency = counts / counts.sum()
        # In a tiny vocabulary every word is above `sample`, and thinning them all would leave no pairs.
        threshold = max(sample, 1 / len(counts))
        rarity = threshold / frequency
        keep = np.minimum(1, np.sqrt(rarity) + rarity) if sample else np.ones(len(counts))

        kept_frequency = _normalized(frequency * keep)
        uncapped_noise = _normalized(frequency**NOISE_POWER)
        noise = _normalized(np.minimum(uncapped_noise, MAX_IMPORTANCE * kept_frequency))
        return cls(
            keep=np.append(keep, 0).astype(np.float32),
            noise=np.append(noise, 1).astype(np.float32),  # NCE takes its logarithm, so padding cannot have 0
            importance=np.append(noise / kept_frequency, 0).astype(np.float32),
        )

    @property
    def padding_id(self) -> int:
        return len(self.keep) - 1


@dataclass(frozen=True)
class BlockLayout:
    """The size of a block, and what each pair of positions in it counts for."""

    window: int

    @property
    def run_length(self) -> int:
        return max(SHORTEST_RUN, 2 * self.window)

    @property
    def width(self) -> int:
        """Words in a block."""
        return RUNS_IN_BLOCK * self.run_length

    def context_weights(self) -> np.ndarray:
        """[centre, context]: the weight of two positions as a true pair, as word2vec's random window would draw it."""
        positions = np.arange(self.width)
        distance = np.abs(positions[:, None] - positions)
        chance_in_window = np.clip((self.window + 1 - distance) / self.window, 0, 1)
        is_pair = self._same_run() & (distance > 0)
        # The ends of runs separate some pairs, so those that stay together count for more.
        chance_in_one_run = np.maximum(self.run_length - distance, 1) / self.run_length
        return (is_pair * chance_in_window / chance_in_one_run).astype(np.float32)

    def noise_weights(self, negatives: int) -> np.ndarray:
        """[centre, context]: the `negatives` noise words of one true pair, spread evenly over the other runs."""
        noise_positions = self.width - self.run_length
        return (~self._same_run() * negatives / noise_positions).astype(np.float32)

    def cut(
        self, ids: np.ndarray, sampling: Sampling, blocks: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Subsample a stretch of ids, cut it into runs, and shuffle those into steps of `blocks` blocks.

        Returns the words and the numbers of their documents, both int32 [steps, blocks, width].
        """
        kept = np.flatnonzero(random.random(len(ids), np.float32) < sampling.keep.take(ids))
        start = int(random.integers(self.run_length))  # so that runs end at other words each time
        stop = start + len(kept)
        step_words = blocks * self.width
        padded_size = math.ceil((stop + 1) / step_words) * step_words  # at least one step, even with no word kept

        words = np.full(padded_size, sampling.padding_id, np.int32)
        words[start:stop] = ids.take(kept)
        documents = np.arange(-padded_size, 0, dtype=np.int32)  # all different, so that padding is nobody's context
        documents[start:stop] = np.cumsum(ids == END, dtype=np.int32).take(kept)

        # Padding is no noise, so it stays together. It goes first, and later steps even out its block's updates.
        runs_of_text = math.ceil(stop / self.run_length)
        runs_of_padding = np.arange(runs_of_text, padded_size // self.run_length)
        run_order = np.concatenate([runs_of_padding, random.permutation(runs_of_text)])

        def shuffled(values: np.ndarray) -> np.ndarray:
            runs = values.reshape(-1, self.run_length)
            return runs.take(run_order, axis=0).reshape(-1, blocks, self.width)

        return shuffled(words), shuffled(documents)

    def _same_run(self) -> np.ndarray:
        """bool [width, width]: whether two positions lie in one run."""
        runs = np.arange(self.width) // self.run_length
        return runs[:, None] == runs


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()
