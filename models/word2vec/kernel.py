"""Skip-gram's loss and its updates on blocks of text, in TensorFlow ops with the gradients written out."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ...config.sections.word2vec import Word2VecSettings
from .blocks import Layout, Sampling

MOST_PULL = 15.0
"""The most error, summed over its pairs, that moves a row in one step. It tames wide windows and rare noise words."""


class WordWeights(NamedTuple):
    """What the model holds for each word: whole tables, or their rows for a batch of blocks."""

    centres: tf.Tensor
    contexts: tf.Tensor
    biases: tf.Tensor | None = None
    """Only NCE has them."""

    def present(self) -> list[tf.Tensor]:
        return [table for table in self if table is not None]


class SkipGram:
    """Make it in a strategy's scope. Its functions then use the tables of the replica that calls them."""

    def __init__(self, settings: Word2VecSettings, sampling: Sampling, seed: int) -> None:
        self.layout = Layout(settings.window)
        self._context_weights = self.layout.context_weights()
        self._noise_weights = self.layout.noise_weights(settings.negatives)
        self._importance = tf.constant(sampling.importance)
        self._log_expected_noise = tf.constant(np.log(settings.negatives * sampling.noise))

        shape = (len(sampling.noise), settings.dim)
        centres = (np.random.default_rng(seed).random(shape, np.float32) * 2 - 1) / settings.dim
        biases = tf.Variable(np.log(sampling.noise)[:, None]) if settings.loss == "nce" else None
        self.tables = WordWeights(tf.Variable(centres), tf.Variable(tf.zeros(shape)), biases)
        # XLA fuses the elementwise work. It is slower than oneDNN at the products, so they stay outside.
        self._compiled_errors = tf.function(self.errors, jit_compile=True, autograph=False)

    def read(self, words: tf.Tensor) -> WordWeights:
        tables = self.tables.present()
        return WordWeights(
            *(tf.raw_ops.ResourceGather(resource=t.handle, indices=words, dtype=tf.float32) for t in tables)
        )

    def write(self, words: tf.Tensor, rows: WordWeights) -> list[tf.Operation]:
        """Where a word occurs twice, one update wins.

        Summing them would diverge on common words, which get updates to spare; and TensorFlow copies a row several
        times faster than it adds to one.
        """
        return [
            tf.raw_ops.ResourceScatterUpdate(resource=table.handle, indices=words, updates=values)
            for table, values in zip(self.tables.present(), rows.present(), strict=True)
        ]

    def logits(self, rows: WordWeights, words: tf.Tensor) -> tf.Tensor:
        """[blocks, centre, context]."""
        scores = tf.matmul(rows.centres, rows.contexts, transpose_b=True)
        if rows.biases is None:
            return scores
        return scores + (rows.biases[..., 0] - tf.gather(self._log_expected_noise, words))[:, None, :]

    def pair_weights(self, documents: tf.Tensor, importance: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """How much each pair counts as a true context, and as noise."""
        true = self._context_weights * tf.cast(documents[:, :, None] == documents[:, None, :], tf.float32)
        return true, tf.reduce_sum(true, 2, keepdims=True) * self._noise_weights * importance[:, None, :]

    def loss(self, rows: WordWeights, words: tf.Tensor, documents: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The summed loss of blocks [blocks, width], and the weight of true pairs that it is summed over."""
        logits = self.logits(rows, words)
        true, noise = self.pair_weights(documents, tf.gather(self._importance, words))
        return tf.reduce_sum(true * tf.nn.softplus(-logits) + noise * tf.nn.softplus(logits)), tf.reduce_sum(true)

    def errors(
        self, logits: tf.Tensor, documents: tf.Tensor, importance: tf.Tensor, rate: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Minus the loss's gradient by each logit, times the rate: as it pulls on centres, and on contexts."""
        true, noise = self.pair_weights(documents, importance)
        errors = true - (true + noise) * tf.sigmoid(logits)
        on_centres, on_contexts = (tf.reduce_sum(tf.abs(errors), axis, keepdims=True) for axis in (2, 1))
        return (
            errors * (rate / tf.maximum(on_centres / MOST_PULL, 1)),
            errors * (rate / tf.maximum(on_contexts / MOST_PULL, 1)),
        )

    def descend(self, rows: WordWeights, words: tf.Tensor, documents: tf.Tensor, rate: tf.Tensor) -> WordWeights:
        """The rows after one step of gradient descent."""
        importance = tf.gather(self._importance, words)
        on_centres, on_contexts = self._compiled_errors(self.logits(rows, words), documents, importance, rate)
        return WordWeights(
            rows.centres + tf.matmul(on_centres, rows.contexts),
            rows.contexts + tf.matmul(on_contexts, rows.centres, transpose_a=True),
            None if rows.biases is None else rows.biases + tf.reduce_sum(on_contexts, 1)[..., None],
        )

    def mean_loss(self, words: tf.Tensor, documents: tf.Tensor) -> tf.Tensor:
        """The loss for each true pair of steps [steps, blocks, width]."""
        words, documents = (tf.reshape(steps, [-1, self.layout.width]) for steps in (words, documents))
        return tf.math.divide_no_nan(*self.loss(self.read(words), words, documents))

    def train(self, words: tf.Tensor, documents: tf.Tensor, rates: tf.Tensor) -> None:
        """Take a chunk's steps in order. Call it inside a tf.function."""

        def step(number: tf.Tensor) -> list[tf.Tensor]:
            its_words, its_documents, rate = (tf.gather(steps, number) for steps in (words, documents, rates))
            rows = self.descend(self.read(its_words), its_words, its_documents, rate)
            with tf.control_dependencies(self.write(its_words, rows)):
                return [number + 1]

        steps = tf.size(rates)
        tf.while_loop(lambda number: number < steps, step, [0], parallel_iterations=1)
