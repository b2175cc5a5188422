"""A linear model on weighted word and character n-grams."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from ....transforms.ngrams import row_of_each_value
from ..blueprint import Blueprint, Recipe
from ..token_rows import hash_table
from ..training.rows import Rows
from .layers import Table
from .network import Features, Network, Predictor
from .ngram_weights import Bag, weigh_ngrams

RECIPE = Recipe(
    epochs=6, patience=6, batch_size=32, optimizer="sgd", learning_rate=9.6, dropout=0.3, hinge=True, decay=True
)
MOST_NGRAMS, MOST_PARAMETERS = 2_000_000, 12_000_000
TINY = 1e-12
BIAS_SCALE = 0.15
"""The bias is in every row, so at full scale it would need a far lower learning rate than the n-grams."""


class Linear(keras.Model):
    def __init__(self, bags: Sequence[Bag], outputs: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.seed = dropout, keras.random.SeedGenerator()
        scales = [np.append(0, bag.weights).astype(np.float32) for bag in bags]
        # A kind that rarely recurs, as whole words do among names, would only learn the training rows by heart.
        recurring = np.array([bag.recurring for bag in bags]) + 1e-3
        self.lengths = (recurring / np.sqrt(np.mean(recurring**2))).tolist()
        self.scales = [Table(scale[:, None], trainable=False, name=f"scale_{i}") for i, scale in enumerate(scales)]
        self.kernels = [
            Table(np.zeros((len(s), outputs), np.float32), name=f"ngrams_{i}") for i, s in enumerate(scales)
        ]
        self.bias = self.add_weight(shape=(outputs,), initializer="zeros", name="bias")

    def logits(self, bags: Sequence[tf.RaggedTensor], training: bool) -> tf.Tensor:
        """Each bag holds a text's rows, 0 for an unknown n-gram. A text's weights in a bag have a set length."""
        logits = self.bias.value * BIAS_SCALE
        for bag, length, scale, kernel in zip(bags, self.lengths, self.scales, self.kernels, strict=True):
            texts, rows = tf.cast(bag.nrows(), tf.int32), bag.values
            text = row_of_each_value(bag)
            weights = scale(rows)[:, 0]
            norm = length * tf.math.rsqrt(tf.math.unsorted_segment_sum(weights * weights, text, texts) + TINY)
            if training and self.dropout:
                kept = tf.where(keras.random.uniform(tf.shape(rows), seed=self.seed) >= self.dropout)[:, 0]
                rows, text, norm = tf.gather(rows, kept), tf.gather(text, kept), norm / (1 - self.dropout)
            distinct, place = tf.unique(rows)
            scaled = kernel(distinct) * scale(distinct)
            total = tf.sparse.segment_sum(scaled, place, text, num_segments=texts)
            logits += total * norm[:, None]
        return logits


class NgramNetwork(Network):
    pads = False

    def __init__(self, blueprint: Blueprint, features: Sequence[str], rows: Rows) -> None:
        settings = blueprint.settings
        limit = settings.max_ngrams or min(MOST_NGRAMS, MOST_PARAMETERS // blueprint.outputs)
        weighed = [weigh_ngrams(rows, feature, settings.weighting, limit) for feature in features]
        self.features = features
        self.tables = [hash_table(bag.keys, np.arange(len(bag.keys)) + 1, 0) for bag in weighed]
        self.model = Linear(weighed, blueprint.outputs, blueprint.recipe.dropout)

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        return self.model.logits(self._rows(features), training)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        """With the scales folded into the weights, and their squares beside them, a bag is one sum over a matrix."""
        model, bias = self.model, self.model.bias.numpy() * BIAS_SCALE
        matrices = [
            tf.Variable(tf.concat([length * kernel.table * scale.table, tf.square(scale.table)], 1), trainable=False)
            for length, kernel, scale in zip(model.lengths, model.kernels, model.scales, strict=True)
        ]

        def predict(features: Features) -> tf.Tensor:
            sums = [
                tf.sparse.segment_sum(matrix, bag.values, row_of_each_value(bag), num_segments=bag.nrows())
                for matrix, bag in zip(matrices, self._rows(features), strict=True)
            ]
            return tf.add_n([total[:, :-1] * tf.math.rsqrt(total[:, -1:] + TINY) for total in sums]) + bias

        return predict, matrices

    def _rows(self, features: Features) -> list[tf.RaggedTensor]:
        bags = [features[name] for name in self.features]
        return [bag.with_values(table.lookup(bag.values)) for bag, table in zip(bags, self.tables, strict=True)]
