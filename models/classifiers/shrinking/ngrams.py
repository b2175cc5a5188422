"""Shrinks an n-gram model. It keeps the weights that move the logits of new texts most for the bytes that they take.

An n-gram's step is longer the rarer it is, so that each kept weight adds about the same error. Small ones round to
nothing, and an n-gram with too little left does not repay its hash.
"""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from scipy import sparse

from ....transforms.ngrams import row_of_each_value
from ...word2vec.export.variables import later
from ..network import Features, Predictor
from ..networks.parts.ngram_bags import Bag, Votes
from ..networks.parts.ngram_network import BIAS_SCALE, TINY, NgramKind, NgramNetwork, normalized_sums
from ..task import Task
from ..training.rows import LabelledRows
from .ladder import RUNGS_PER_OCTAVE, Ladder, SmallNetwork
from .packing import GAP_MASK, Unpacker, pack_bytes, pack_rising, unpack_bytes, unpack_rising
from .rounding import LARGEST_CODE, exponents_of, powers_of, unpack_powers

FINEST_STEP, OCTAVES = 2**-19, 20
"""The step, in logits, for an n-gram that every text holds."""
LEAST_WEIGHT, LEAST_NGRAM = 0.5, 0.9
"""In steps: how large a weight must be to be kept, and the root of the sum of the squares of an n-gram's."""
HALF_OCTAVES = 2
"""The grain of the exponents. A finer one would cost a bit for each n-gram."""
NO_HASH = GAP_MASK
LEAST_BYTES, LEAST_BYTES_PER_LABEL = 12_000, 150


@dataclass(frozen=True)
class SmallKind:
    """The kept n-grams of one kind. Row 0 stands for all others: it has no weights, but adds to a text's norm."""

    hashes: np.ndarray
    """[rows]. Those with full rows come first, and either group is in rising order."""
    full_rows: int
    """With row 0."""
    codes: sparse.csr_array
    """int8 [rows, outputs]."""
    step_exponents: np.ndarray
    """[rows]."""
    square_exponents: np.ndarray
    """[rows]: of what each adds to the square of a text's norm."""

    @functools.cached_property
    def streams(self) -> list[bytes]:
        rows, outputs = self.codes.shape
        cells = np.repeat(np.arange(rows), np.diff(self.codes.indptr)) * outputs + self.codes.indices
        in_bytes = self.codes.data, self.step_exponents, self.square_exponents
        return [pack_rising(self.hashes), pack_rising(cells), *map(pack_bytes, in_bytes)]

    def logits(self, hashes: pa.ChunkedArray) -> np.ndarray:
        """What the export adds to the logits [texts, outputs] for a list of hashes for each text."""
        values = pc.list_flatten(hashes).cast(pa.int64())
        rows = pc.index_in(values, pa.array(self.hashes)).fill_null(0).to_numpy()
        starts = np.append(0, pc.list_value_length(hashes).to_numpy().cumsum())
        bags = sparse.csr_array((np.ones(len(rows), np.float32), rows, starts), (len(hashes), len(self.hashes)))
        terms = sparse.csr_array(self.codes * powers_of(self.step_exponents)[:, None])
        return (bags @ terms).toarray() / np.sqrt(bags @ powers_of(self.square_exponents) + TINY)[:, None]


@dataclass(frozen=True)
class _TrainedKind:
    """The n-grams of one kind, in the order of a `SmallKind` and on the scale where a usual text's norm is 1."""

    hashes: np.ndarray
    """[n-grams], like the next three."""
    has_full_row: np.ndarray
    uses: np.ndarray
    squares: np.ndarray
    strengths: sparse.csr_array
    """[n-grams, outputs]: each weight times the root of its n-gram's uses, so that one step suits them all."""
    unseen_uses: float
    """How many n-grams of a new text the training texts lack."""

    @classmethod
    def of(cls, kind: NgramKind, kernels: list[np.ndarray]) -> Self:
        kept = kind.kept
        weights = sparse.csr_array(kernels[0][1:])
        if kind.has_votes:
            votes = kernels[1][:-1, 0], kept.vote_labels, np.append(0, kept.vote_counts.cumsum())
            weights = sparse.vstack([weights, sparse.csr_array(votes, (len(kept.vote_counts), kind.outputs))], "csr")
        squares = np.square(kept.weights)
        usual_square = float(kept.uses @ squares) + TINY
        scales = kind.norm * kind.factors.numpy()[1:] * np.sqrt(kept.uses / usual_square)
        weights.data *= np.repeat(scales, np.diff(weights.indptr))
        has_full_row = np.arange(len(kept.hashes)) < kept.full_rows
        order = np.lexsort((kept.hashes, ~has_full_row))
        unseen_uses = float(kept.uses.sum() * (1 / max(float(kept.recurring), 1e-3) - 1))
        return cls(
            hashes=kept.hashes[order].astype(np.int64),
            has_full_row=has_full_row[order],
            uses=kept.uses[order],
            squares=squares[order] / usual_square,
            strengths=weights[order].sorted_indices(),
            unseen_uses=unseen_uses,
        )

    def rounded(self, step: float) -> SmallKind:
        cells = np.flatnonzero(np.abs(self.strengths.data) > LEAST_WEIGHT * step)
        counts = np.diff(cells.searchsorted(self.strengths.indptr))  # [n-grams]
        gains = np.bincount(np.repeat(np.arange(len(counts)), counts), self.strengths.data[cells] ** 2, len(counts))
        is_kept = gains > (LEAST_NGRAM * step) ** 2
        cells, counts, roots = cells[np.repeat(is_kept, counts)], counts[is_kept], np.sqrt(self.uses[is_kept])

        weights, starts = self.strengths.data[cells] / np.repeat(roots, counts), np.append(0, counts.cumsum())
        largest = np.maximum.reduceat(np.abs(weights), starts[:-1])
        exponents = exponents_of(step / roots, HALF_OCTAVES, at_least=largest / LARGEST_CODE)
        values = np.rint(weights / np.repeat(powers_of(exponents), counts)).astype(np.int8)
        shape = 1 + len(counts), self.strengths.shape[1]
        codes = sparse.csr_array((values, self.strengths.indices[cells], np.append(0, starts)), shape)
        codes.eliminate_zeros()

        # A text keeps about its old norm, and so its old confidence, if the dropped n-grams share theirs evenly.
        dropped_uses = self.uses[~is_kept]
        other_square = dropped_uses @ self.squares[~is_kept] / (dropped_uses.sum() + self.unseen_uses + TINY)
        squares = exponents_of(np.append(other_square, self.squares[is_kept]), HALF_OCTAVES)
        hashes, full_rows = np.append(NO_HASH, self.hashes[is_kept]), 1 + int(self.has_full_row[is_kept].sum())
        return SmallKind(hashes, full_rows, codes, np.pad(exponents, (1, 0)), squares)


class _UnpackedKind:
    """A `SmallKind` in the export. In memory it has full rows and votes, as the network had."""

    def __init__(self, small: SmallKind) -> None:
        rows, self._outputs = small.codes.shape
        self._full_rows, self._has_votes = small.full_rows, small.full_rows < rows
        self._matrix = later([None, self._outputs + 1])  # its last column has the squares
        variables = [self._matrix]
        if self._has_votes:
            self._squares, self._votes = later([None]), later([None])
            self._first_votes, self._vote_labels = later([None], tf.int32), later([None], tf.int32)
            variables += [self._squares, self._votes, self._first_votes, self._vote_labels]
        self._full_cells = int(small.codes.indptr[small.full_rows])
        self.unpacker = Unpacker(small.streams, variables, self._fill)

    def _fill(self, streams: list[tf.Tensor]) -> None:
        hashes, packed_cells, codes, steps, packed_squares = streams
        self.unpacker.table.number(tf.bitwise.bitwise_and(unpack_rising(hashes), GAP_MASK))
        cells, squares, full_cells = unpack_rising(packed_cells), unpack_powers(packed_squares), self._full_cells
        rows = cells // self._outputs  # [cells]
        weights = tf.cast(unpack_bytes(codes, tf.int8), tf.float32) * tf.gather(unpack_powers(steps), rows)
        flat = tf.math.unsorted_segment_sum(weights[:full_cells], cells[:full_cells], self._full_rows * self._outputs)
        self._matrix.assign(tf.concat([tf.reshape(flat, [-1, self._outputs]), squares[: self._full_rows, None]], 1))
        if self._has_votes:
            self._squares.assign(squares)
            self._votes.assign(weights[full_cells:])
            self._first_votes.assign(tf.searchsorted(rows[full_cells:], tf.range(tf.size(squares, tf.int64) + 1)))
            self._vote_labels.assign(tf.cast(cells[full_cells:] % self._outputs, tf.int32))

    def logits(self, hashes: tf.RaggedTensor) -> tf.Tensor:
        """What the kind adds to the logits [batch, outputs], from each text's hashes [batch, None]."""
        rows, texts, count = self.unpacker.table.rows_of(hashes.values), row_of_each_value(hashes), hashes.nrows()
        if not self._has_votes:
            return normalized_sums(self._matrix, rows, texts, count)
        scales = tf.math.rsqrt(tf.math.unsorted_segment_sum(tf.gather(self._squares, rows), texts, count) + TINY)
        has_full_row = (rows > 0) & (rows < self._full_rows)
        full, voting = tf.where(has_full_row)[:, 0], tf.where(rows >= self._full_rows)[:, 0]
        sums = tf.sparse.segment_sum(self._matrix, tf.gather(rows, full), tf.gather(texts, full), num_segments=count)
        distinct, places = tf.unique(tf.gather(rows, voting))
        bag = Bag(distinct, tf.ones([tf.size(distinct), 1]), places, tf.gather(texts, voting), scales[:, None])
        votes = Votes.of(bag, self._first_votes, self._vote_labels, self._outputs)
        return sums[:, :-1] * scales[:, None] + votes.logits(functools.partial(tf.gather, self._votes), self._outputs)


class _TrainedNetwork:
    def __init__(self, network: NgramNetwork) -> None:
        self.bias, self.kinds = network.model.bias.numpy() * BIAS_SCALE, {}
        tables = iter(network.tables)
        for name, kind in zip(network.features, network.kinds, strict=True):
            self.kinds[name] = _TrainedKind.of(kind, [next(tables).numpy() for _ in kind.kernel_shapes])

    def rounded(self, rung: int) -> dict[str, SmallKind]:
        return {name: kind.rounded(FINEST_STEP * 2 ** (rung / RUNGS_PER_OCTAVE)) for name, kind in self.kinds.items()}


class NgramLadder(Ladder):
    rungs, graph_bytes = OCTAVES * RUNGS_PER_OCTAVE, 20_000

    def __init__(self, judged: NgramNetwork, exported: NgramNetwork, task: Task) -> None:
        super().__init__()
        self._task, self._judged = task, _TrainedNetwork(judged)
        self._exported = self._judged if exported is judged else _TrainedNetwork(exported)

    def small(self, rung: int) -> SmallNetwork:
        kinds, bias = self._exported.rounded(rung), self._exported.bias

        def for_export() -> tuple[Predictor, list[object]]:
            unpacked = {name: _UnpackedKind(kind) for name, kind in kinds.items()}

            def predict(features: Features) -> tf.Tensor:
                return tf.add_n([kind.logits(features[name]) for name, kind in unpacked.items()]) + bias

            return predict, [kind.unpacker for kind in unpacked.values()]

        kept = sum(len(kind.hashes) - 1 for kind in kinds.values())
        trained = sum(len(kind.hashes) for kind in self._exported.kinds.values())
        size = sum(len(stream) for kind in kinds.values() for stream in kind.streams)
        return SmallNetwork(size, f"keeps {kept:,} of its {trained:,} n-grams", for_export)

    def logits(self, rung: int, rows: LabelledRows) -> np.ndarray:
        kinds = self._judged.rounded(rung)
        sums = [sum(kind.logits(pool[name]) for name, kind in kinds.items()) for pool in rows.pools(list(kinds))]
        return np.asarray(self._task.per_label(np.concatenate(sums) + self._judged.bias), np.float32)

    def least_bytes(self) -> int:
        return LEAST_BYTES + LEAST_BYTES_PER_LABEL * len(self._task.labels)
