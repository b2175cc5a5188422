"""Two ways to share out a training's chunks: threads on one copy of the tables, or replicas with a copy each.

Both have `run(first_chunk, deadline, on_finished)`. It trains until the feed ends or `time.monotonic` passes the
deadline, and calls `on_finished` after each chunk. When it returns, the finished chunks are those up to some number,
with no gaps, so their count says where to go on.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

from .feed import Chunk, Feed
from .kernel import SkipGram, WordWeights

CONVERGENCE_PER_UPDATE = 0.05
"""Roughly the share of the way to its optimum that a vector moves in one update."""


class ThreadWorkers:
    """Threads that update the tables without locks (Hogwild). Two seldom write the same row, unless it is common."""

    def __init__(self, model: SkipGram, feed: Feed, count: int) -> None:
        self.feed, self.count = feed, count
        self._train = tf.function(model.train, input_signature=_chunk_spec(feed), autograph=False)
        self._train.get_concrete_function()  # traced here, before the threads race to do it

    def run(self, first_chunk: int, deadline: float, on_finished: Callable[[], None]) -> None:
        chunk_numbers = iter(range(first_chunk, len(self.feed)))  # shared, so each goes to one thread
        stop = threading.Event()

        def work() -> None:
            try:
                for number in chunk_numbers:
                    self._train(*self.feed.chunk(number))
                    on_finished()
                    if stop.is_set() or time.monotonic() > deadline:
                        return
            finally:
                stop.set()  # an error in one thread stops the others too

        with ThreadPoolExecutor(self.count) as pool:
            for worker in [pool.submit(work) for _ in range(self.count)]:
                worker.result()


class ReplicaWorkers:
    """Replicas that work in rounds: each trains on a chunk of its own, then they merge the rows that changed."""

    def __init__(self, model: SkipGram, feed: Feed, strategy: tf.distribute.Strategy) -> None:
        self.model, self.feed, self.strategy = model, feed, strategy
        self.count = strategy.num_replicas_in_sync
        signature = [[_chunk_spec(feed)] * self.count, tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, 1])]
        self._compiled_round = tf.function(self._train_round, input_signature=signature, autograph=False)

    def run(self, first_chunk: int, deadline: float, on_finished: Callable[[], None]) -> None:
        for start in range(first_chunk, len(self.feed), self.count):
            numbers = range(start, min(start + self.count, len(self.feed)))
            chunks = [self.feed.chunk(number) for number in numbers]
            empty_chunk = Chunk(*(array[:0] for array in chunks[0]))
            chunks += [empty_chunk] * (self.count - len(chunks))  # the last round may leave replicas idle
            self._compiled_round(chunks, *merge_factors([chunk.words for chunk in chunks]))
            for _ in numbers:
                on_finished()
            if time.monotonic() > deadline:
                return

    def _train_round(self, chunks: list[Chunk], words: tf.Tensor, factors: tf.Tensor) -> None:
        """Train each replica on its chunk, and leave all with equal tables. See `merge_factors` for the arguments."""

        def train_and_merge(chunk: Chunk) -> None:
            before = self.model.read(words).present()
            self.model.train(*chunk)
            after = self.model.read(words).present()
            own_moves = [new - old for new, old in zip(after, before, strict=True)]
            summed_moves = tf.distribute.get_replica_context().all_reduce("SUM", own_moves)
            merged = [old + factors * move for old, move in zip(before, summed_moves, strict=True)]
            self.model.write(words, WordWeights(*merged))

        own_chunks = self.strategy.experimental_distribute_values_from_function(
            lambda context: chunks[context.replica_id_in_sync_group]
        )
        self.strategy.run(train_and_merge, [own_chunks])


def merge_factors(words_of_replicas: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The ids that occur in a round [words], and what to multiply the sum of the replicas' moves by [words, 1].

    A rare word's moves add up, as they would on one device. A common word gets to the same place on every
    replica, so its moves are averaged.
    """
    id_count = max(words.max(initial=0) for words in words_of_replicas) + 1
    all_uses = np.stack([np.bincount(words.ravel(), minlength=id_count) for words in words_of_replicas])
    used_ids = np.flatnonzero(all_uses.any(axis=0))
    uses = all_uses[:, used_ids]  # [replicas, words]

    def share_of_the_way(updates: np.ndarray) -> np.ndarray:
        return -np.expm1(-CONVERGENCE_PER_UPDATE * updates)

    move_on_one_device = share_of_the_way(uses.sum(axis=0))
    summed_moves = share_of_the_way(uses).sum(axis=0)
    return used_ids.astype(np.int32), (move_on_one_device / summed_moves).astype(np.float32)[:, None]


def _chunk_spec(feed: Feed) -> Chunk:
    """The shapes of any chunk of this feed, so that one trace serves them all."""
    ids = tf.TensorSpec([None, feed.blocks_in_step, feed.layout.width], tf.int32)
    return Chunk(words=ids, documents=ids, rates=tf.TensorSpec([None]))
