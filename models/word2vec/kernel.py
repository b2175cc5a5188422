"""Skip-gram's loss and its updates on blocks of text, in TensorFlow ops with the gradients written out.

In the shapes below, `centre` and `context` are both a block's width: each position plays both parts.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ...config.sections.word2vec import Word2VecSettings
from ..mirrored import gather_rows
from .blocks import BlockLayout, Sampling

MAX_SUMMED_ERROR = 15.0
"""Clips the error, summed over its pairs, that moves a vector in a step. Wide windows and rare noise need it."""
MAX_SUMMED_RATE = 0.1
"""Where a step sums a word's updates, they are scaled down so that their learning rates add up to at most this."""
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

    def __init__(
        self,
        settings: Word2VecSettings,
        sampling: Sampling,
        seed: int,
        sums_repeats: bool = False,
        product_type: tf.DType = tf.float32,
    ) -> None:
        """`sums_repeats` chooses how a step ends: `_add_up` or `_overwrite`. Its matrix products use `product_type`."""
        self._product_type = product_type
        self._update = self._add_up if sums_repeats else self._overwrite
        self.layout = BlockLayout(settings.window)
        self._context_weights = self.layout.context_weights()
        self._noise_weights = self.layout.noise_weights(settings.negatives)
        # These two never change. As variables, they are on every replica's device.
        self._importance = tf.Variable(sampling.importance)
        self._log_expected_noise = tf.Variable(np.log(settings.negatives * sampling.noise))

        shape = (len(sampling.noise), settings.dim)
        centres = (np.random.default_rng(seed).random(shape, np.float32) * 2 - 1) / settings.dim
        biases = tf.Variable(np.log(sampling.noise)[:, None]) if settings.loss == "nce" else None
        self.tables = WordWeights(tf.Variable(centres), tf.Variable(tf.zeros(shape)), biases)
        # XLA fuses the elementwise work. It is slower than oneDNN at the products, so they stay outside.
        self._compiled_errors = tf.function(self._errors_for_products, jit_compile=True, autograph=False)

    def read(self, words: tf.Tensor) -> WordWeights:
        """Copy these words' weights out of the tables."""
        return WordWeights(*(gather_rows(table, words) for table in self.tables.present()))

    def write(self, words: tf.Tensor, weights: WordWeights) -> list[tf.Operation]:
        """Store these words' weights in the tables. Where a word occurs twice, one of its values wins."""
        return [
            tf.raw_ops.ResourceScatterUpdate(resource=table.handle, indices=words, updates=values)
            for table, values in zip(self.tables.present(), weights.present(), strict=True)
        ]

    def pair_weights(self, documents: tf.Tensor, importance: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """How much each pair counts as true, and as noise: two of [blocks, centre, context] from [blocks, width].

        Near the end of a run or a document, a position has fewer true pairs, and so it gets less noise, both as a
        centre and as a context. A step may keep just one position's update of a word, so each must be unbiased.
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
        logits = _logits(tf.matmul(weights.centres, weights.contexts, transpose_b=True), self._biases(weights, words))
        as_true, as_noise = self.pair_weights(documents, gather_rows(self._importance, words))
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

    def moves(self, weights: WordWeights, words: tf.Tensor, documents: tf.Tensor, rate: tf.Tensor) -> WordWeights:
        """What gradient descent adds to the `weights` of each position of `words` [blocks, width]."""
        centres, contexts = (tf.cast(vectors, self._product_type) for vectors in (weights.centres, weights.contexts))
        dot_products = tf.matmul(centres, contexts, transpose_b=True)
        centre_errors, context_errors = self._compiled_errors(
            dot_products, self._biases(weights, words), documents, gather_rows(self._importance, words), rate
        )
        moves = [tf.matmul(centre_errors, contexts), tf.matmul(context_errors, centres, transpose_a=True)]
        if weights.biases is not None:
            moves.append(tf.reduce_sum(tf.cast(context_errors, tf.float32), CENTRE_AXIS)[..., None])
        return WordWeights(*(tf.cast(move, tf.float32) for move in moves))

    def train(self, words: tf.Tensor, documents: tf.Tensor, rates: tf.Tensor) -> None:
        """Take the steps of a `Chunk` in order. Call it inside a tf.function."""

        def take_step(step: tf.Tensor) -> list[tf.Tensor]:
            step_words, rate = words[step], rates[step]
            weights = self.read(step_words)
            moves = self.moves(weights, step_words, documents[step], rate)
            with tf.control_dependencies(self._update(step_words, weights, moves, rate)):
                return [step + 1]

        step_count = tf.size(rates)
        tf.while_loop(lambda step: step < step_count, take_step, [0], parallel_iterations=1)

    def _biases(self, weights: WordWeights, words: tf.Tensor) -> tf.Tensor | None:
        """[blocks, context]: what NCE adds to each context's logits, which is its bias less the noise correction."""
        return None if weights.biases is None else weights.biases[..., 0] - gather_rows(self._log_expected_noise, words)

    def _errors_for_products(self, dots: tf.Tensor, biases: tf.Tensor | None, *others: tf.Tensor) -> list[tf.Tensor]:
        """`scaled_errors`, from the dot products and in their type."""
        errors = self.scaled_errors(_logits(tf.cast(dots, tf.float32), biases), *others)
        return [tf.cast(part, dots.dtype) for part in errors]

    def _overwrite(
        self, words: tf.Tensor, weights: WordWeights, moves: WordWeights, rate: tf.Tensor
    ) -> list[tf.Operation]:
        """End a small step, in which one update of each word wins.

        Only common words lose any, and they have updates to spare. A CPU copies a row several times faster than it
        adds to one.
        """
        moved = [old + move for old, move in zip(weights.present(), moves.present(), strict=True)]
        return self.write(words, WordWeights(*moved))

    def _add_up(
        self, words: tf.Tensor, weights: WordWeights, moves: WordWeights, rate: tf.Tensor
    ) -> list[tf.Operation]:
        """End a large step, in which most words occur several times, by adding all the moves.

        Those of one word all start from the same weights, so the plain sum of many would overshoot.
        """
        uses_of_word = tf.math.unsorted_segment_sum(tf.ones(words.shape), words, self._importance.shape[0])
        most_updates = tf.maximum(MAX_SUMMED_RATE / rate, 1)
        damping = tf.minimum(most_updates / tf.gather(uses_of_word, words), 1)[..., None]  # [blocks, width, 1]
        return [
            tf.raw_ops.ResourceScatterAdd(resource=table.handle, indices=words, updates=damping * move)
            for table, move in zip(self.tables.present(), moves.present(), strict=True)
        ]


def _logits(dot_products: tf.Tensor, biases: tf.Tensor | None) -> tf.Tensor:
    """[blocks, centre, context]: the log odds that each pair is true and not noise. `biases` is [blocks, context]."""
    return dot_products if biases is None else dot_products + biases[:, None, :]
