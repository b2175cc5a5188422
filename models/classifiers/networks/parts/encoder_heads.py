"""The layers from an encoding to logits."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import keras
import numpy as np
import pyarrow.compute as pc
import tensorflow as tf

from ....encoders.encoding import ENCODING
from ...training.rows import LabelledRows

HIDDEN_UNITS = 512
MIDDLE_LAYER_WEIGHT = 0.5


class EncodingSurvey(NamedTuple):
    """Where the training rows' encodings lie."""

    mean: np.ndarray
    """[width]."""
    deviation: np.ndarray
    """[width]."""
    label_means: np.ndarray
    """[labels, width], after standardising."""
    label_shares: np.ndarray
    """[labels]: the share of the rows that have each."""

    def standardize(self, encodings: tf.Tensor) -> tf.Tensor:
        """An encoder's vectors all point nearly the same way, until their mean is taken off."""
        return (encodings - self.mean) / self.deviation

    def favouring_the_last_layer(self) -> Self:
        """Scale each layer's half as a whole, which keeps its own geometry, and give the middle layer less weight."""
        middle, last = np.sqrt(np.mean(np.square(self.deviation).reshape(2, -1), axis=1))
        deviation = np.repeat(np.array([middle / MIDDLE_LAYER_WEIGHT, last], np.float32), len(self.mean) // 2)
        return self._replace(deviation=deviation, label_means=self.label_means * self.deviation / deviation)


def survey_encodings(rows: LabelledRows) -> EncodingSurvey:
    count, sums, squares, label_sums, label_counts = 0, 0.0, 0.0, 0.0, 0.0
    for pool in rows.pools([ENCODING]):
        encodings = pc.list_flatten(pool[ENCODING]).to_numpy().astype(float).reshape(len(pool), -1)
        targets = rows.targets_of(pool)  # [rows, labels]
        count += len(pool)
        sums, squares = sums + encodings.sum(axis=0), squares + np.square(encodings).sum(axis=0)
        label_sums, label_counts = label_sums + targets.T @ encodings, label_counts + targets.sum(axis=0)
    mean = sums / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 1e-8))
    centred_sums = label_sums - np.outer(label_counts, mean)
    label_means = centred_sums / np.maximum(label_counts, 1)[:, None] / deviation
    shares = (label_counts + 1) / (count + 2)
    return EncodingSurvey(*(np.asarray(values, np.float32) for values in (mean, deviation, label_means, shares)))


def starting_from(values: np.ndarray) -> Callable[..., np.ndarray]:
    """An initialiser for Keras."""
    return lambda *_, **__: values


def hidden_layer_head(survey: EncodingSurvey, outputs: int, dropout: float) -> keras.Model:
    """Standardised encodings [batch, width] to logits [batch, outputs], for an encoder that stays as it is."""
    layers = [
        keras.Input(survey.mean.shape),
        keras.layers.Dropout(dropout),
        keras.layers.Dense(HIDDEN_UNITS, "relu", name="hidden"),
        keras.layers.Dropout(dropout),
        keras.layers.Dense(outputs, kernel_initializer="zeros", name="output"),
    ]
    return keras.Sequential(layers)


class CosineHead(keras.Layer):
    """Compares an encoding with a vector for each label, which starts at the mean of that label's rows.

    Fine-tuning so begins with a fair classifier, where a random head would first pull the encoder out of shape.
    """

    def __init__(self, survey: EncodingSurvey, outputs: int, multi_label: bool) -> None:
        super().__init__(name="head")
        directions = survey.label_means / (np.linalg.norm(survey.label_means, axis=1, keepdims=True) + 1e-6)
        # The logit of a text that lies just where its label's vector points. It is low, so that training goes on
        # drawing each label's texts together after they are all classified rightly.
        self.scale = 2.5 + 1.25 * math.log(len(directions))
        if outputs < len(directions):  # one logit chooses between two labels
            directions = (directions[1:] - directions[:1]) / 2
        log_odds = np.log(survey.label_shares / (1 - survey.label_shares))
        self.kernel = self.add_weight(directions.T.shape, starting_from(directions.T), name="kernel")
        self.bias = self.add_weight((outputs,), starting_from(log_odds[-outputs:] * multi_label), name="bias")

    def logits(self, standardized: tf.Tensor) -> tf.Tensor:
        """[batch, width] to [batch, outputs]."""
        return self.scale * tf.math.l2_normalize(standardized, axis=1) @ self.kernel.value + self.bias.value
