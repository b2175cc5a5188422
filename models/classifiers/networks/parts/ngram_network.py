"""The linear model on n-grams. A text is a bag of n-grams of each kind, and each bag is scaled to a set L2 norm."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from .....transforms.ngrams import row_of_each_value
from ...network import Features, Network, Predictor
from ...token_rows import hash_table
from .embedding import EmbeddingTable
from .ngram_bags import Bag, Votes
from .ngram_weights import FEW_LABELS, NgramWeights

TINY = 1e-12
BIAS_SCALE = 0.15
"""The bias is in every row, so at full scale it would need a far lower learning rate than the n-grams."""


class Linear(keras.Model):
    """Bags and votes, each with a kernel of its own, to logits [batch, outputs]."""

    def __init__(self, kernel_shapes: Sequence[tuple[int, int]], outputs: int) -> None:
        super().__init__()
        self.kernels = [
            EmbeddingTable(np.zeros(shape, np.float32), name=f"ngrams_{place}")
            for place, shape in enumerate(kernel_shapes)
        ]
        # One of many labels is nearly always wrong. From zero, the first steps would teach that to their n-grams.
        first_bias = keras.initializers.Constant(-1 / BIAS_SCALE if outputs > FEW_LABELS else 0)
        self.bias = self.add_weight((outputs,), first_bias, name="bias")

    def logits(self, parts: Sequence[Bag | Votes]) -> tf.Tensor:
        logits = self.bias.value * BIAS_SCALE
        for part, kernel in zip(parts, self.kernels, strict=True):
            logits += part.logits(kernel, self.bias.shape[0])
        return logits


class NgramKind:
    """The host's work for one kind of n-gram. Number 0 stands for all that were not kept, and weighs nothing."""

    def __init__(self, kept: NgramWeights, norm: float, outputs: int) -> None:
        self.kept, self.norm, self.outputs, self.full_rows = kept, norm, outputs, kept.full_rows
        self.lookup = hash_table(kept.hashes, np.arange(len(kept.hashes)) + 1, 0)
        self.weights = tf.constant(np.append(0, kept.weights), tf.float32)
        # A factor scales both a parameter's gradient and its effect, so the root of a pace gives that pace.
        self.factors = tf.constant(np.append(0, kept.weights * np.sqrt(kept.paces)), tf.float32)
        self.kernel_shapes = [(1 + self.full_rows, outputs)]
        self.has_votes = len(kept.vote_counts) > 0
        if self.has_votes:
            vote_counts = np.pad(kept.vote_counts, (1 + self.full_rows, 0))  # for every number
            self._first_votes = tf.constant(np.append(0, vote_counts.cumsum()), tf.int32)
            self._vote_labels = tf.constant(np.append(kept.vote_labels, 0), tf.int32)  # a spare, so that it has a row
            self.kernel_shapes.append((len(self._vote_labels), 1))

    def parts(self, hashes: tf.RaggedTensor, dropout: float, seed: tf.Tensor | None) -> list[Bag | Votes]:
        """What each of its kernels reads for some texts' hashes [batch, None]."""
        numbers, texts = self.lookup.lookup(hashes.values), row_of_each_value(hashes)
        squares = tf.math.unsorted_segment_sum(tf.square(tf.gather(self.weights, numbers)), texts, hashes.nrows())
        text_scales = self.norm * tf.math.rsqrt(squares + TINY)[:, None]
        is_kept = numbers > 0
        if seed is not None and dropout:
            is_kept &= tf.random.stateless_uniform(tf.shape(numbers), seed, alg="philox") >= dropout
            text_scales /= 1 - dropout

        def bag_of(is_wanted: tf.Tensor) -> Bag:
            wanted = tf.where(is_wanted)[:, 0]
            return Bag.of(tf.gather(numbers, wanted), tf.gather(texts, wanted), text_scales, self.factors)

        if not self.has_votes:
            return [bag_of(is_kept)]
        has_full_row = numbers <= self.full_rows
        votes = Votes.of(bag_of(is_kept & ~has_full_row), self._first_votes, self._vote_labels, self.outputs)
        return [bag_of(is_kept & has_full_row), votes]


class NgramNetwork(Network):
    """Looks up each text's n-grams on the host, and gives them to a `Linear` model."""

    pads = False

    def __init__(self, kinds: Mapping[str, NgramWeights], outputs: int, dropout: float) -> None:
        self.features, self.dropout = list(kinds), dropout
        # A kind that rarely recurs, as whole words do among names, would only learn the training rows by heart.
        recurring = np.array([kind.recurring for kind in kinds.values()]) + 1e-3
        norms = (recurring / np.sqrt(np.mean(recurring**2))).tolist()
        with tf.device("/cpu:0"):
            self.kinds = [NgramKind(kept, norm, outputs) for kept, norm in zip(kinds.values(), norms, strict=True)]
        self.lookups = [kind.lookup for kind in self.kinds]
        self.model = Linear([shape for kind in self.kinds for shape in kind.kernel_shapes], outputs)
        self.tables = [kernel.table for kernel in self.model.kernels]

    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> tuple[Bag | Votes, ...]:
        """Dropout happens here, so that the device never reads or updates the rows that it leaves out."""
        parts = []
        for place, (name, kind) in enumerate(zip(self.features, self.kinds, strict=True)):
            own_seed = None if seed is None else tf.add(seed, [place, 0])
            parts += kind.parts(features[name], self.dropout, own_seed)
        return tuple(parts)

    def logits(self, inputs: Sequence[Bag | Votes], training: bool) -> tf.Tensor:
        return self.model.logits(inputs)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        """Without votes, a faster `predict`: one sum over a matrix's rows gives a bag's logits and its squared norm."""
        if any(kind.has_votes for kind in self.kinds):
            return super().for_export()
        bias = self.model.bias.numpy() * BIAS_SCALE
        matrices = []
        for kind, table in zip(self.kinds, self.tables, strict=True):
            terms = kind.norm * table.value * kind.factors[:, None]
            matrix = tf.concat([terms, tf.square(kind.weights[:, None])], axis=1)  # [rows, outputs + 1]
            matrices.append(tf.Variable(matrix, trainable=False))

        def predict(features: Features) -> tf.Tensor:
            logits = bias
            for name, kind, matrix in zip(self.features, self.kinds, matrices, strict=True):
                hashes = features[name]
                rows, texts = kind.lookup.lookup(hashes.values), row_of_each_value(hashes)
                logits = normalized_sums(matrix, rows, texts, hashes.nrows()) + logits
            return logits

        return predict, matrices


def normalized_sums(matrix: tf.Variable, rows: tf.Tensor, texts: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """[count, outputs]: each text's sum of its `rows` [n], over the root of the sum of their last column."""
    sums = tf.sparse.segment_sum(matrix, rows, texts, num_segments=count)  # [count, outputs + 1]
    return sums[:, :-1] * tf.math.rsqrt(sums[:, -1:] + TINY)
