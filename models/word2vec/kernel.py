"""Skip-gram's loss and its updates on blocks of text, in TensorFlow ops with the gradients written out.

In the shapes below, `centre` and `context` are both a block's width: each position plays both parts.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ...config.sections.word2vec import Word2VecSettings
from .blocks import BlockLayout, Sampling

MAX_SUMMED_ERROR = 15.0
"""Clips the error, summed over its pairs, that moves a vector in a step. Wide windows and rare noise need it."""
CENTRE_AXIS, CONTEXT_AXIS = 1, 2
"""The axes of a [blocks, centre, context] tensor."""


class WordWeights(NamedTuple):
    """What the model holds for each word: whole tables [vocabulary + 1, ...], or some words' [blocks, width, ...]."""

    centres: tf.Tensor
    """[..., dim]: the vector of a word whose neighbours are predicted. These become the word vectors."""
    contexts: tf.Tensor
    """[..., dim]: the vector of a word as a neighbour, or as noise."""
    biases: tf.Tensor | None = None
    """[..., 1], with the NCE loss only."""

    def present(self) -> list[tf.Tensor]:
        """The two or three tensors that exist."""
        return [tensor for tensor in self if tensor is not None]


class SkipGram:
    """The model's tables, its loss and its training step.

    Make it in a distribution strategy's scope. Its methods then use the tables of the replica that calls them.
    """

    def __init__(self, settings: Word2VecSettings, sampling: Sampling, seed: int) -> None:
        self.layout = BlockLayout(settings.window)
        self._context_weights = self.layout.context_weights()
        self._noise_weights = self.layout.noise_weights(settings.negatives)
        self._importance = tf.constant(sampling.importance)
        self._log_expected_noise = tf.constant(np.log(settings.negatives * sampling.noise))

        shape = (len(sampling.noise), settings.dim)
        centres = (np.random.default_rng(seed).random(shape, np.float32) * 2 - 1) / settings.dim
        biases = tf.Variable(np.log(sampling.noise)[:, None]) if settings.loss == "nce" else None
        self.tables = WordWeights(tf.Variable(centres), tf.Variable(tf.zeros(shape)), biases)
        # XLA fuses the elementwise work. It is slower than oneDNN at the products, so they stay outside.
        self._compiled_errors = tf.function(self.scaled_errors, jit_compile=True, autograph=False)

    def read(self, words: tf.Tensor) -> WordWeights:
        """Copy these words' weights out of the tables."""
        gathered = [
            tf.raw_ops.ResourceGather(resource=table.handle, indices=words, dtype=tf.float32)
            for table in self.tables.present()
        ]
        return WordWeights(*gathered)

    def write(self, words: tf.Tensor, weights: WordWeights) -> list[tf.Operation]:
        """Store these words' weights in the tables. Where a word occurs twice, one update wins.

        Summing them would diverge on common words, which get updates to spare; and TensorFlow copies a row several
        times faster than it adds to one.
        """
        return [
            tf.raw_ops.ResourceScatterUpdate(resource=table.handle, indices=words, updates=values)
            for table, values in zip(self.tables.present(), weights.present(), strict=True)
        ]

    def logits(self, weights: WordWeights, words: tf.Tensor) -> tf.Tensor:
        """[blocks, centre, context]: the log odds that each pair of `words` [blocks, width] is true and not noise."""
        dot_products = tf.matmul(weights.centres, weights.contexts, transpose_b=True)
        if weights.biases is None:
            return dot_products
        corrected_biases = weights.biases[..., 0] - tf.gather(self._log_expected_noise, words)  # [blocks, context]
        return dot_products + corrected_biases[:, None, :]

    def pair_weights(self, documents: tf.Tensor, importance: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """How much each pair counts as true, and as noise: two of [blocks, centre, context] from [blocks, width].

        Near the end of a run or a document, a position has fewer true pairs, and so it gets less noise, both as a
        centre and as a context. `write` keeps one position's update for each word, so each must be unbiased by itself.
        Otherwise a very common word's context vector grows until the steps overshoot.
        """
        same_document = tf.cast(documents[:, :, None] == documents[:, None, :], tf.float32)
        as_true = self._context_weights * same_document
        true_pairs = tf.reduce_sum(as_true, CONTEXT_AXIS)  # [blocks, width], the same for a centre as for a context
        relative_pairs = tf.math.divide_no_nan(true_pairs, tf.reduce_mean(true_pairs, axis=1, keepdims=True))
        as_noise = true_pairs[:, :, None] * self._noise_weights * (relative_pairs * importance)[:, None, :]
        return as_true, as_noise

    def loss(self, weights: WordWeights, words: tf.Tensor, documents: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The summed logistic loss of `words` [blocks, width], and the total weight of their true pairs."""
        logits = self.logits(weights, words)
        as_true, as_noise = self.pair_weights(documents, tf.gather(self._importance, words))
        pair_losses = as_true * tf.nn.softplus(-logits) + as_noise * tf.nn.softplus(logits)
        return tf.reduce_sum(pair_losses), tf.reduce_sum(as_true)

    def mean_loss(self, words: tf.Tensor, documents: tf.Tensor) -> tf.Tensor:
        """The loss for each true pair, with the tables as they are now. The inputs are [steps, blocks, width]."""
        words = tf.reshape(words, [-1, self.layout.width])
        documents = tf.reshape(documents, [-1, self.layout.width])
        summed_loss, true_pairs = self.loss(self.read(words), words, documents)
        return tf.math.divide_no_nan(summed_loss, true_pairs)

    def scaled_errors(
        self, logits: tf.Tensor, documents: tf.Tensor, importance: tf.Tensor, rate: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each pair's error times the learning rate, clipped once for the centres and once for the contexts.

        The error is minus the loss's gradient by the logit. `logits` and both results are [blocks, centre, context].
        """
        as_true, as_noise = self.pair_weights(documents, importance)
        errors = as_true - (as_true + as_noise) * tf.sigmoid(logits)

        def clipped(summed_axis: int) -> tf.Tensor:
            summed_error = tf.reduce_sum(tf.abs(errors), summed_axis, keepdims=True)
            return errors * (rate / tf.maximum(summed_error / MAX_SUMMED_ERROR, 1))

        return clipped(CONTEXT_AXIS), clipped(CENTRE_AXIS)

    def descend(self, weights: WordWeights, words: tf.Tensor, documents: tf.Tensor, rate: tf.Tensor) -> WordWeights:
        """The weights of `words` [blocks, width] after one step of gradient descent."""
        importance = tf.gather(self._importance, words)
        logits = self.logits(weights, words)
        centre_errors, context_errors = self._compiled_errors(logits, documents, importance, rate)
        centres = weights.centres + tf.matmul(centre_errors, weights.contexts)
        contexts = weights.contexts + tf.matmul(context_errors, weights.centres, transpose_a=True)
        if weights.biases is None:
            return WordWeights(centres, contexts)
        return WordWeights(centres, contexts, weights.biases + tf.reduce_sum(context_errors, CENTRE_AXIS)[..., None])

    def train(self, words: tf.Tensor, documents: tf.Tensor, rates: tf.Tensor) -> None:
        """Take the steps of a `Chunk` in order. Call it inside a tf.function."""

        def take_step(step: tf.Tensor) -> list[tf.Tensor]:
            step_words, step_documents = tf.gather(words, step), tf.gather(documents, step)
            updated = self.descend(self.read(step_words), step_words, step_documents, tf.gather(rates, step))
            with tf.control_dependencies(self.write(step_words, updated)):
                return [step + 1]

        step_count = tf.size(rates)
        tf.while_loop(lambda step: step < step_count, take_step, [0], parallel_iterations=1)
