"""How well a text fits any of the classes. It is learnt from ordinary texts alone, with no off-topic examples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf
from scipy import stats

from ....formats.records.manifest import USUAL_OFF_TOPIC, FitLevels
from ....transforms.tokenizer import FIRST_UNKNOWN

WORDS = "word"
"""The feature that has each text's word ids. Every Transform graph has it."""

ENCODING_WEIGHT, KNOWN_WORDS_WEIGHT = 0.5, 0.35
"""What a text's familiarity counts for, beside 1 for the lead of its best label."""
LEAST_DEVIATION = 0.05
"""Of either signal, so that one which hardly varies among the validation rows is not blown up."""

ROWS_PER_DIRECTION, MOST_DIRECTIONS = 5, 256
LEAST_ROWS_FOR_A_SUBSPACE = 50

LOW_FIT_SHARE = 0.2
CERTAINTY = 0.99
"""The chance that a threshold gives up no more of the texts like the validation rows than the share that was asked for.

It is high because new texts fit a little worse than those rows, which share their writers with the training rows.
"""
ROUGH_CERTAINTY = 0.9
"""Enough for a threshold that turns no text away."""


@dataclass(frozen=True)
class Subspace:
    """The main directions in which the training texts' encodings vary. A foreign text lies far outside them."""

    mean: np.ndarray
    """[width]."""
    deviation: np.ndarray
    """[width]."""
    basis: np.ndarray
    """[width, directions], orthonormal."""

    @classmethod
    def around(cls, encodings: np.ndarray) -> Self | None:
        """For training rows' encodings [rows, width]. None if there are too few to keep each of them hidden."""
        encodings = np.unique(encodings, axis=0).astype(float)
        rows, width = encodings.shape
        if rows < LEAST_ROWS_FOR_A_SUBSPACE:
            return None
        mean, deviation = encodings.mean(axis=0), encodings.std(axis=0)
        deviation = np.maximum(deviation, np.median(deviation) / 10 + 1e-6)
        standardized = (encodings - mean) / deviation
        units = standardized / np.linalg.norm(standardized, axis=1, keepdims=True)  # so that no odd text dominates
        count = min(rows // ROWS_PER_DIRECTION, width // 3, MOST_DIRECTIONS)
        main_directions = np.linalg.eigh(units.T @ units).eigenvectors[:, -count:]
        # A principal direction may point at one unusual text. Projected random vectors show only the space they span.
        random_vectors = np.random.default_rng(0).standard_normal((width, count))
        basis = np.linalg.qr(main_directions @ (main_directions.T @ random_vectors)).Q
        return cls(*(values.astype(np.float32) for values in (mean, deviation, basis)))

    def distances(self, encodings: tf.Tensor) -> tf.Tensor:
        """[batch, width] to [batch]."""
        standardized = (encodings - self.mean) / self.deviation
        whole, inside = (tf.reduce_sum(tf.square(part), axis=1) for part in (standardized, standardized @ self.basis))
        return tf.sqrt(tf.nn.relu(whole - inside))


@dataclass(frozen=True)
class FitScore:
    """Adds two signals, each in standard deviations of the validation rows.

    One is how far the best label's logit leads, which tells a neighbouring topic. The other is how familiar the text
    is, which tells a foreign one: by its encoding if there is a `subspace`, or else by its share of known words.
    """

    multi_label: bool
    subspace: Subspace | None
    means: np.ndarray
    """[2]."""
    weights: np.ndarray
    """[2]."""

    @classmethod
    def scaled_to(cls, signals: np.ndarray, multi_label: bool, subspace: Subspace | None) -> Self:
        """From the `fit_signals` [rows, 2] of validation rows."""
        importance = np.array([1, ENCODING_WEIGHT if subspace else KNOWN_WORDS_WEIGHT], np.float32)
        return cls(multi_label, subspace, signals.mean(0), importance / np.maximum(signals.std(0), LEAST_DEVIATION))

    def of(self, blended: tf.Tensor, words: tf.RaggedTensor, encodings: tf.Tensor | None) -> tf.Tensor:
        """Each text's fit [batch]. An ordinary text has about 0, and one that fits no class far less."""
        return self.of_signals(fit_signals(blended, words, encodings, self.multi_label, self.subspace))

    def of_signals(self, signals: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum((signals - self.means) * self.weights, axis=1)


def fit_signals(
    blended: tf.Tensor, words: tf.RaggedTensor, encodings: tf.Tensor | None, multi_label: bool, space: Subspace | None
) -> tf.Tensor:
    """[batch, 2], from blended logits [batch, labels], word ids [batch, None] and any encodings [batch, width]."""
    lead = tf.reduce_max(blended, axis=1)
    if not multi_label:  # a softmax ignores what is added to all of a text's logits, so training leaves that to chance
        lead -= tf.reduce_mean(blended, axis=1)
    return tf.stack([lead, -space.distances(encodings) if space else _known_share(words)], axis=1)


def fit_levels(fits: np.ndarray, off_topic: float | None) -> FitLevels:
    """The thresholds for validation rows with these fits [rows]."""
    ranked = np.sort(fits)
    share, certainty = (off_topic, CERTAINTY) if off_topic else (USUAL_OFF_TOPIC, ROUGH_CERTAINTY)
    below = max(rows_to_give_up(len(fits), share, certainty), 0)
    least = float(ranked[below]) - 1e-3  # rounding must not turn away the texts that tie with that row
    return FitLevels(least=least, low=max(least, float(np.quantile(ranked, LOW_FIT_SHARE))))


def rows_to_give_up(rows: int, share: float, certainty: float = CERTAINTY) -> int:
    """How many of so many rows may lie under the threshold. It is -1 if even none would not be safe enough."""
    return int(stats.binom.ppf(1 - certainty, rows, share)) - 1


def _known_share(words: tf.RaggedTensor) -> tf.Tensor:
    """The share of each text's words [batch, None] that the vocabulary has: [batch]."""
    known_before = tf.pad(tf.cumsum(tf.cast(words.values < FIRST_UNKNOWN, tf.int64)), [[1, 0]])  # [words + 1]
    at_borders = tf.gather(known_before, words.row_splits)  # [batch + 1]
    known, lengths = (tf.cast(own[1:] - own[:-1], tf.float32) for own in (at_borders, words.row_splits))
    return known / tf.maximum(lengths, 1)
