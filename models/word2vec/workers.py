"""Two ways to share out a training's chunks: threads on one copy of the tables, or replicas with a copy each.

Both have `run(first_chunk, deadline, on_finished)`. It trains until the feed ends or `time.monotonic` passes the
deadline, and calls `on_finished` after each chunk. When it returns, the finished chunks are those up to some number,
with no gaps, so their count says where to go on.
"""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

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
        self._train = tf.function(
            model.train, input_signature=_chunk_spec(feed, feed.blocks_in_step, tf.int32), autograph=False
        )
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


class ReplicaShare(NamedTuple):
    """What one replica gets of a chunk. Ids are int64, as TensorFlow keeps int32 tensors in the host's memory."""

    chunk: Chunk
    """Its own blocks of each step."""
    changed: np.ndarray
    """[words]: the ids that occur in the whole chunk."""
    factors: np.ndarray
    """[words, 1], from `merge_factors`."""


class ReplicaWorkers:
    """Replicas that each train on their share of a chunk, then merge the rows that changed.

    One call takes all of a chunk's steps. Meanwhile threads make the next chunks, and copy them to the devices.
    """

    def __init__(self, model: SkipGram, feed: Feed, strategy: tf.distribute.Strategy) -> None:
        self.model, self.feed, self.strategy = model, feed, strategy
        self.count = strategy.num_replicas_in_sync
        own_blocks = _chunk_spec(feed, feed.blocks_in_step // self.count, tf.int64)
        share = ReplicaShare(own_blocks, tf.TensorSpec([None], tf.int64), tf.TensorSpec([None, 1]))
        self.train_chunk = tf.function(self._train_chunk, input_signature=[[share] * self.count], autograph=False)

    def run(self, first_chunk: int, deadline: float, on_finished: Callable[[], None]) -> None:
        numbers = iter(range(first_chunk, len(self.feed)))
        with ThreadPoolExecutor(self.count) as pool:
            ahead = deque(pool.submit(self._shares, number) for number in itertools.islice(numbers, self.count))
            while ahead:
                shares = ahead.popleft().result()
                if (number := next(numbers, None)) is not None:
                    ahead.append(pool.submit(self._shares, number))
                self.train_chunk(shares)
                on_finished()
                if time.monotonic() > deadline:
                    return

    def _shares(self, number: int) -> list[ReplicaShare]:
        """Make a chunk, and put each replica's share on its device."""
        chunk = self.feed.chunk(number)
        words, documents = (np.split(ids.astype(np.int64), self.count, axis=1) for ids in chunk[:2])
        changed, factors = merge_factors(words)
        shares = []
        for device, own_words, own_documents in zip(
            self.strategy.extended.worker_devices, words, documents, strict=True
        ):
            share = ReplicaShare(Chunk(own_words, own_documents, chunk.rates), changed, factors)
            with tf.device(device):
                shares.append(tf.nest.map_structure(tf.identity, share))
        return shares

    def _train_chunk(self, shares: list[ReplicaShare]) -> None:
        own_shares = self.strategy.experimental_distribute_values_from_function(
            lambda context: shares[context.replica_id_in_sync_group]
        )
        self.strategy.run(self._train_and_merge, [own_shares])

    def _train_and_merge(self, share: ReplicaShare) -> None:
        """What each replica runs. It leaves all with equal tables."""
        if self.count == 1:
            self.model.train(*share.chunk)
            return
        before = self.model.read(share.changed).present()
        self.model.train(*share.chunk)
        after = self.model.read(share.changed).present()
        own_moves = [new - old for new, old in zip(after, before, strict=True)]
        summed_moves = tf.distribute.get_replica_context().all_reduce("SUM", own_moves)
        merged = [old + share.factors * move for old, move in zip(before, summed_moves, strict=True)]
        self.model.write(share.changed, WordWeights(*merged))


def merge_factors(words_of_replicas: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The ids that occur in a chunk [words], and what to multiply the sum of the replicas' moves by [words, 1].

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
    return used_ids, (move_on_one_device / summed_moves).astype(np.float32)[:, None]


def _chunk_spec(feed: Feed, blocks: int, id_type: tf.DType) -> Chunk:
    """The shapes of any chunk of this feed, so that one trace serves them all."""
    ids = tf.TensorSpec([None, blocks, feed.layout.width], id_type)
    return Chunk(words=ids, documents=ids, rates=tf.TensorSpec([None]))
