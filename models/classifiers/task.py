"""What is being learnt: the labels, their weights, the loss and the score to go by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf
from scipy import sparse

from ...config.errors import InputError
from ...config.sections.classifier import ClassifierSettings
from ..outcomes import Outcomes
from .selection.thresholds import best_thresholds

MOST_RARE_LABEL_WEIGHT = 20


@dataclass(frozen=True)
class Task:
    """The classification problem that all the networks of a run are trained on."""

    labels: list[str]
    multi_label: bool
    metric: str
    class_weights: np.ndarray
    """[labels], scaled so that the mean training row weighs 1. In multi-label data, the weight of a label's presence
    against its absence."""

    @classmethod
    def of(cls, counts: Mapping[str, int], multi_label: bool, settings: ClassifierSettings) -> Self:
        """The task for training rows that have each label `counts[label]` times."""
        labels = sorted(counts)
        rows = np.array([counts[label] for label in labels])
        weights = _class_weights(labels, rows, multi_label, settings)
        if not multi_label:
            weights = weights / np.average(weights, weights=rows)
        metric = settings.metric or ("micro_f1" if multi_label else "accuracy")
        return cls(labels, multi_label, metric, weights.astype(np.float32))

    @property
    def outputs(self) -> int:
        """How many logits a network gives. One is enough to choose between two labels."""
        return 1 if len(self.labels) == 2 and not self.multi_label else len(self.labels)

    def per_label(self, logits: tf.Tensor) -> tf.Tensor:
        """Logits [batch, outputs] to [batch, labels]."""
        return logits if self.outputs == len(self.labels) else tf.concat([-logits, logits], axis=1) / 2

    def losses(self, logits: tf.Tensor, targets: tf.Tensor, hinge: bool) -> tf.Tensor:
        """Each row's loss [batch], from logits and targets [batch, labels].

        A target is anything from 0 to 1. The loss on a soft target is the expected loss on hard ones drawn from it.
        """
        if hinge:
            if_present, if_absent = _smooth_hinge(logits), _smooth_hinge(-logits)
        elif self.multi_label:
            if_present, if_absent = tf.nn.softplus(-logits), tf.nn.softplus(logits)
        else:
            if_present, if_absent = -tf.nn.log_softmax(logits), tf.zeros_like(logits)
        weighted_targets = targets * self.class_weights
        if self.multi_label:
            return tf.reduce_sum(weighted_targets * if_present + (1 - targets) * if_absent, axis=1)

        # If a label is the right one, the row loses its `if_present` and the `if_absent` of all the others.
        loss_by_label = if_present - if_absent + tf.reduce_sum(if_absent, axis=1, keepdims=True)
        scale = 2 if hinge and self.outputs == 1 else 1  # `per_label` has halved the one logit's gradient
        return scale * tf.reduce_sum(weighted_targets * loss_by_label, axis=1)

    def score(self, logits: np.ndarray, truth: sparse.csr_array) -> float:
        """The task's metric, from logits or scores and the true labels, both [rows, labels]."""
        top = logits.argmax(1)
        if self.multi_label:
            chosen = logits >= best_thresholds(logits, truth.toarray() > 0, self.metric)
        else:
            chosen = top[:, None] == np.arange(len(self.labels))
        return self.score_of_choices(chosen, top, truth)

    def score_of_choices(self, chosen: np.ndarray, top: np.ndarray, truth: sparse.csr_array) -> float:
        """The task's metric, from the chosen labels (bool [rows, labels]) and each row's top label [rows]."""
        every_row = np.ones(len(top), bool)
        outcomes = Outcomes(self.labels, truth, sparse.csr_array(chosen, dtype=np.int8), top, every_row, every_row)
        return outcomes.score(self.metric)


def _class_weights(labels: list[str], rows: np.ndarray, multi_label: bool, settings: ClassifierSettings) -> np.ndarray:
    wanted = settings.class_weights or {}
    rarity = rows.max() / rows
    if isinstance(wanted, str):  # balanced
        return rarity
    if unknown := sorted(set(wanted) - set(labels)):
        raise InputError(f"classifier.class_weights names {unknown[0]!r}. The labels are {', '.join(labels[:30])}.")
    if multi_label and not wanted:
        return np.sqrt(rarity).clip(max=MOST_RARE_LABEL_WEIGHT)  # else a rare label learns only to stay silent
    return np.array([wanted.get(label, 1.0) for label in labels])


def _smooth_hinge(margins: tf.Tensor) -> tf.Tensor:
    """The loss for a margin under 1: squared at first and then linear, so that one odd row cannot do much."""
    shortfall = 1 - margins
    # The slope is the whole gradient. Saying so spares many passes over the logits, which counts with many labels.
    slope = tf.stop_gradient(tf.clip_by_value(shortfall, 0, 2))
    return slope * (shortfall - slope * 0.5)
