"""The training input: a distributed tf.data pipeline that does all the host's work ahead of the steps.

Python only shuffles, and hands over thousands of rows at a time. tf.data cuts them into each replica's batches, looks
up their ids and pads them.
"""

import itertools
import math
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from ....config.processes.hardware import usable_cpus
from ..network import Network
from .rows import LabelledRows, ValueLists, feature_specs

BATCHES_PER_BUCKET = 16
"""So many batches' rows are sorted by length together. More would save padding, but make the batches less random."""

MOST_CHUNK_ROWS, MOST_CHUNK_TARGETS = 8192, 1 << 20
PREFETCHED_ROWS, LEAST_PREFETCHED_BATCHES = 512, 4
LARGE_BATCH_ROWS, MOST_THREADS = 128, 8
"""Batches of so many rows are made on several threads for each replica. Smaller ones would not repay the handover."""


class Batch(NamedTuple):
    """What one replica trains on in one step. Every tensor is dense."""

    inputs: Any
    """From the network's `inputs`."""
    targets: tf.Tensor
    """[rows, labels]."""
    weights: tf.Tensor
    """[rows]."""
    is_real: tf.Tensor
    """[rows]: 0 for a repeat that only fills up the batch, else 1."""


class _Chunk(NamedTuple):
    """One replica's rows for several steps, in training order."""

    features: dict[str, ValueLists]
    targets: np.ndarray
    weights: np.ndarray
    is_real: np.ndarray
    batch_numbers: np.ndarray
    """[steps]: a number that no other step or replica has, to seed the batch with."""


@dataclass(frozen=True)
class TrainingInput:
    """Endless epochs of batches. Each depends on the seed and its step alone, so a training can resume anywhere."""

    network: Network
    rows: LabelledRows
    row_count: int
    batch_size: int
    """Over all replicas together."""
    strategy: tf.distribute.Strategy
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.row_count / self.batch_size)

    @property
    def _replica_rows(self) -> int:
        return math.ceil(min(self.batch_size, self.row_count) / self.strategy.num_replicas_in_sync)

    def batches(self, first_step: int = 0) -> Iterator[Batch]:
        """A distributed iterator, which gives each replica its part of each step."""
        # A pipeline for each replica, with no copying ahead to its device. Any other choice uses TensorFlow's
        # MultiDeviceIterator, which can crash the process when it is dropped before its end, as early stopping does.
        options = tf.distribute.InputOptions(
            experimental_replication_mode=tf.distribute.InputReplicationMode.PER_REPLICA,
            experimental_fetch_to_device=False,
        )
        # TensorFlow keeps a dataset's generator for ever. It must let go of this input, and so of the network.
        in_use = [self]

        def dataset_for(context: tf.distribute.InputContext) -> tf.data.Dataset:
            replica = context.input_pipeline_id
            return self._dataset(lambda: in_use[0]._chunks(replica, first_step))

        iterator = iter(self.strategy.distribute_datasets_from_function(dataset_for, options))
        weakref.finalize(iterator, in_use.clear)
        return iterator

    def _dataset(self, make_chunks: Callable[[], Iterator[_Chunk]]) -> tf.data.Dataset:
        chunk_spec = _Chunk(
            features=feature_specs(self.network.features),
            targets=tf.TensorSpec([None, len(self.rows.labels)]),
            weights=tf.TensorSpec([None]),
            is_real=tf.TensorSpec([None]),
            batch_numbers=tf.TensorSpec([None], tf.int64),
        )
        chunks = tf.data.Dataset.from_generator(make_chunks, output_signature=chunk_spec)
        prefetched = max(PREFETCHED_ROWS // self._replica_rows, LEAST_PREFETCHED_BATCHES)
        # The generator never ends. `repeat` tells the strategy so, which spares each step a check for the end.
        batches = chunks.prefetch(1).flat_map(self._batches_of).repeat().prefetch(prefetched)
        options = tf.data.Options()
        options.autotune.enabled = False  # its thread and its rewrites take longer than a small training
        options.experimental_optimization.apply_default_optimizations = False
        return batches.with_options(options)

    @tf.autograph.experimental.do_not_convert
    def _batches_of(self, chunk: _Chunk) -> tf.data.Dataset:
        size = self._replica_rows

        @tf.autograph.experimental.do_not_convert
        def batch_from(start: tf.Tensor) -> Batch:
            end = start + size
            features = {name: ids.ragged(start, end) for name, ids in chunk.features.items()}
            inputs = self.network.inputs(features, seed=tf.stack([self.seed, chunk.batch_numbers[start // size]]))
            return Batch(inputs, chunk.targets[start:end], chunk.weights[start:end], chunk.is_real[start:end])

        threads = min(math.ceil(usable_cpus() / self.strategy.num_replicas_in_sync), MOST_THREADS)
        starts = tf.data.Dataset.range(0, tf.size(chunk.weights, tf.int64), size)
        return starts.map(batch_from, num_parallel_calls=threads if size >= LARGE_BATCH_ROWS else None)

    def _chunks(self, replica: int, first_step: int) -> Iterator[_Chunk]:
        chunk_rows = min(MOST_CHUNK_ROWS, MOST_CHUNK_TARGETS // len(self.rows.labels))
        chunk_steps = max(1, chunk_rows // self._replica_rows)
        for epoch in itertools.count(first_step // self.steps_per_epoch):
            step = epoch * self.steps_per_epoch
            for pool, batches in self._shuffled_batches(np.random.default_rng([self.seed, epoch])):
                already_taken = max(0, first_step - step)
                for start in range(already_taken, len(batches), chunk_steps):
                    yield self._chunk(pool, batches[start : start + chunk_steps], replica, step + start)
                step += len(batches)

    def _shuffled_batches(self, random: np.random.Generator) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """One epoch, as pools and their batches: row numbers [steps, rows]. Only the last batch may be short."""
        left_over = None
        for pool in self.rows.pools(self.network.features):
            pool = pool if left_over is None else pa.concat_tables([left_over, pool])
            pool = pool.combine_chunks()  # else each `take` would do so again
            order, rest = np.split(random.permutation(len(pool)), [len(pool) - len(pool) % self.batch_size])
            if self.network.pads:
                lengths = pc.list_value_length(pool[self.network.features[0]]).to_numpy()[order]
                buckets = np.arange(len(order)) // (self.batch_size * BATCHES_PER_BUCKET)
                order = order[np.lexsort((lengths, buckets))]
            yield pool, random.permutation(order.reshape(-1, self.batch_size))
            left_over = pool.take(rest)
        if left_over:
            yield left_over, np.arange(len(left_over))[None]

    def _chunk(self, pool: pa.Table, batches: np.ndarray, replica: int, first_step: int) -> _Chunk:
        """Gather a replica's part of some batches [steps, rows]. Past a batch's end, it repeats rows at no weight."""
        steps, real_rows = batches.shape
        places = replica * self._replica_rows + np.arange(self._replica_rows)
        rows = pool.take(batches[:, places % real_rows].ravel())
        is_real = np.tile(places < real_rows, steps).astype(np.float32)
        return _Chunk(
            features={name: ValueLists.of(rows[name]) for name in self.network.features},
            targets=self.rows.targets_of(rows).toarray(),
            weights=rows["weight"].to_numpy() * is_real,
            is_real=is_real,
            batch_numbers=(first_step + np.arange(steps)) * self.strategy.num_replicas_in_sync + replica,
        )
