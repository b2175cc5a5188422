"""The linear model on n-grams. A text is a bag of n-grams of each kind, and each bag is scaled to a set L2 norm."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from .....transforms.ngrams import row_of_each_value
from ...network import Features, Network, Predictor
from ...token_rows import hash_table
from .embedding import EmbeddingTable
from .ngram_weights import NgramWeights

TINY = 1e-12
BIAS_SCALE = 0.15
"""The bias is in every row, so at full scale it would need a far lower learning rate than the n-grams."""


class Bag(NamedTuple):
    """A batch's n-grams of one kind, as dense tensors."""

    rows: tf.Tensor
    """[distinct]: the kernel's rows that the batch uses."""
    weights: tf.Tensor
    """[distinct, 1]."""
    places: tf.Tensor
    """[n-grams]: where each n-gram of each text is in `rows`."""
    texts: tf.Tensor
    """[n-grams]: the text that holds it, in rising order."""
    text_scales: tf.Tensor
    """[batch, 1]: what brings each text's bag to its norm."""


class Linear(keras.Model):
    """A bag of each kind to logits [batch, outputs]."""

    def __init__(self, sizes: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.kernels = [
            EmbeddingTable(np.zeros((size, outputs), np.float32), name=f"ngrams_{kind}")
            for kind, size in enumerate(sizes)
        ]
        self.bias = self.add_weight((outputs,), "zeros", name="bias")

    def logits(self, bags: Sequence[Bag]) -> tf.Tensor:
        logits = self.bias.value * BIAS_SCALE
        for bag, kernel in zip(bags, self.kernels, strict=True):
            terms = kernel(bag.rows) * bag.weights  # [distinct, outputs]
            sums = tf.sparse.segment_sum(terms, bag.places, bag.texts, num_segments=tf.shape(bag.text_scales)[0])
            logits += sums * bag.text_scales
        return logits


class NgramNetwork(Network):
    """Looks up each text's n-grams on the host, and gives them to a `Linear` model."""

    pads = False

    def __init__(self, kinds: Mapping[str, NgramWeights], outputs: int, dropout: float) -> None:
        self.features, self.dropout = list(kinds), dropout
        # Row 0 stands for every n-gram that was not kept, and weighs nothing.
        self.lookups = [hash_table(kind.hashes, np.arange(len(kind.hashes)) + 1, 0) for kind in kinds.values()]
        self.ngram_weights = [tf.constant(np.append(0, kind.weights), tf.float32) for kind in kinds.values()]
        # A kind that rarely recurs, as whole words do among names, would only learn the training rows by heart.
        recurring = np.array([kind.recurring for kind in kinds.values()]) + 1e-3
        self.norms = (recurring / np.sqrt(np.mean(recurring**2))).tolist()
        self.model = Linear([len(weights) for weights in self.ngram_weights], outputs)
        self.tables = [kernel.table for kernel in self.model.kernels]

    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> tuple[Bag, ...]:
        """Dropout happens here, so that the device never reads or updates the rows that it leaves out."""
        bags = []
        for kind, ngrams in enumerate(self._rows(features)):
            rows, texts = ngrams.values, row_of_each_value(ngrams)
            weights = self.ngram_weights[kind]
            squares = tf.math.unsorted_segment_sum(tf.square(tf.gather(weights, rows)), texts, ngrams.nrows())
            text_scales = self.norms[kind] * tf.math.rsqrt(squares + TINY)
            if seed is not None and self.dropout:
                chances = tf.random.stateless_uniform(tf.shape(rows), seed + [kind, 0], alg="philox")  # noqa: RUF005
                kept = tf.where(chances >= self.dropout)[:, 0]
                rows, texts = tf.gather(rows, kept), tf.gather(texts, kept)
                text_scales /= 1 - self.dropout
            distinct, places = tf.unique(rows)
            bags.append(Bag(distinct, tf.gather(weights, distinct)[:, None], places, texts, text_scales[:, None]))
        return tuple(bags)

    def logits(self, inputs: Sequence[Bag], training: bool) -> tf.Tensor:
        return self.model.logits(inputs)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        """A faster `predict`: one sum over the rows of one matrix gives both a bag's logits and its squared norm."""
        bias = self.model.bias.numpy() * BIAS_SCALE
        matrices = []
        for norm, table, weights in zip(self.norms, self.tables, self.ngram_weights, strict=True):
            column = weights[:, None]
            matrix = tf.concat([norm * table.value * column, tf.square(column)], axis=1)  # [rows, outputs + 1]
            matrices.append(tf.Variable(matrix, trainable=False))

        def predict(features: Features) -> tf.Tensor:
            logits = bias
            for matrix, ngrams in zip(matrices, self._rows(features), strict=True):
                texts = row_of_each_value(ngrams)
                sums = tf.sparse.segment_sum(matrix, ngrams.values, texts, num_segments=ngrams.nrows())
                logits = sums[:, :-1] * tf.math.rsqrt(sums[:, -1:] + TINY) + logits
            return logits

        return predict, matrices

    def _rows(self, features: Features) -> list[tf.RaggedTensor]:
        """For each kind, the kernel's row for each n-gram of each text: [batch, None]."""
        hashes = [features[kind] for kind in self.features]
        return [own.with_values(lookup.lookup(own.values)) for own, lookup in zip(hashes, self.lookups, strict=True)]
