"""What is being learned: the labels, their weights, the loss and the score to go by."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf
from scipy import sparse

from ...config.errors import InputError
from ...config.sections.classifier import ClassifierSettings
from ..outcomes import Outcomes
from .selection.calibration import best_thresholds

MOST_WEIGHT = 20


@dataclass(frozen=True)
class Task:
    labels: list[str]
    multi_label: bool
    metric: str
    class_weights: np.ndarray
    """Scaled so that the mean training row weighs 1. With many labels: a label's presence against its absence."""

    @classmethod
    def of(cls, counts: dict[str, int], multi_label: bool, settings: ClassifierSettings) -> Self:
        labels, wanted = sorted(counts), settings.class_weights or {}
        rows = np.array([counts[label] for label in labels])
        if isinstance(wanted, str):
            weights = rows.max() / rows
        elif unknown := sorted(set(wanted) - set(labels)):
            raise InputError(f"classifier.class_weights names {unknown[0]!r}. The labels are {', '.join(labels[:30])}.")
        elif multi_label and not wanted:
            weights = np.sqrt(rows.max() / rows).clip(max=MOST_WEIGHT)  # else a rare label learns only to stay silent
        else:
            weights = np.array([wanted.get(label, 1.0) for label in labels])
        metric = settings.metric or ("micro_f1" if multi_label else "accuracy")
        scale = 1 if multi_label else np.average(weights, weights=rows)
        return cls(labels, multi_label, metric, (weights / scale).astype(np.float32))

    @property
    def outputs(self) -> int:
        return 1 if len(self.labels) == 2 and not self.multi_label else len(self.labels)

    def per_label(self, logits: tf.Tensor) -> tf.Tensor:
        """[batch, outputs] to [batch, labels]."""
        return logits if self.outputs == len(self.labels) else tf.concat([-logits, logits], 1) / 2

    def losses(self, logits: tf.Tensor, truth: tf.Tensor, hinge: bool) -> tf.Tensor:
        """Each row's loss, from logits and truth [batch, labels]."""
        if hinge:  # squared near the margin and straight beyond, so that one odd row cannot throw the weights far
            short = tf.nn.relu(1 - (2 * truth - 1) * logits)
            terms = tf.where(short < 2, short * short / 2, 2 * short - 2) * (2 if self.outputs == 1 else 1)
        elif self.multi_label:
            terms = tf.nn.sigmoid_cross_entropy_with_logits(truth, logits)
        else:
            terms = -truth * tf.nn.log_softmax(logits)
        if self.multi_label:
            return tf.reduce_sum(terms * (1 + truth * (self.class_weights - 1)), 1)
        return tf.reduce_sum(terms, 1) * tf.reduce_sum(truth * self.class_weights, 1)

    def score(self, logits: np.ndarray, truth: sparse.csr_array) -> float:
        top = logits.argmax(1)
        if self.multi_label:
            chosen = logits >= best_thresholds(logits, truth.toarray() > 0, self.metric)
        else:
            chosen = top[:, None] == np.arange(len(self.labels))
        everything = np.ones(len(top), bool)
        return Outcomes(self.labels, truth, sparse.csr_array(chosen, dtype=np.int8), top, everything, everything).score(
            self.metric
        )
