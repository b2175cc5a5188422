"""Two ways to share out a training's chunks: threads on one copy of the tables, or replicas with a copy each."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

from .feed import Chunk, Feed
from .kernel import SkipGram, WordWeights

Report = Callable[[float], None]
"""Hears of each finished chunk: the loss on its first blocks, before they were trained on."""

PROBE_BLOCKS = 48
SETTLING = 0.05
"""Roughly the share of the way to its optimum that a row moves in one update."""


class Workers:
    def __init__(self, model: SkipGram, feed: Feed) -> None:
        self.model, self.feed = model, feed
        steps = tf.TensorSpec([None, feed.blocks, feed.layout.width], tf.int32)
        self.chunk_spec = Chunk(steps, steps, tf.TensorSpec([None]))

    def run(self, first: int, deadline: float, report: Report) -> None:
        """Train from chunk `first` until the feed ends or the deadline has passed."""
        raise NotImplementedError

    def train(self, chunk: Chunk) -> tf.Tensor:
        probe = PROBE_BLOCKS // self.feed.blocks
        loss = self.model.mean_loss(chunk.words[:probe], chunk.documents[:probe])
        with tf.control_dependencies([loss]):
            self.model.train(*chunk)
        return loss


class Threads(Workers):
    """Each thread runs its own loop, without locks. Two seldom write the same row, unless its word is common."""

    def __init__(self, model: SkipGram, feed: Feed, count: int) -> None:
        super().__init__(model, feed)
        self.count = count
        self._train = tf.function(self.train, input_signature=[self.chunk_spec], autograph=False)
        self._train.get_concrete_function()

    def run(self, first: int, deadline: float, report: Report) -> None:
        numbers = iter(range(first, len(self.feed)))
        stop = threading.Event()

        def work() -> None:
            try:
                for number in numbers:
                    report(float(self._train(self.feed.chunk(number))))
                    if stop.is_set() or time.monotonic() > deadline:
                        return
            finally:
                stop.set()

        with ThreadPoolExecutor(self.count) as pool:
            for worker in [pool.submit(work) for _ in range(self.count)]:
                worker.result()


class Replicas(Workers):
    """Each replica trains on a chunk of its own. Then they merge the rows that any of them changed, and only those."""

    def __init__(self, model: SkipGram, feed: Feed, strategy: tf.distribute.Strategy) -> None:
        super().__init__(model, feed)
        self.strategy, self.count = strategy, strategy.num_replicas_in_sync
        signature = [[self.chunk_spec] * self.count, tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, 1])]
        self._round = tf.function(self._train_round, input_signature=signature, autograph=False)

    def run(self, first: int, deadline: float, report: Report) -> None:
        for start in range(first, len(self.feed), self.count):
            stop = min(start + self.count, len(self.feed))
            chunks = [self.feed.chunk(number) for number in range(start, stop)]
            chunks += [Chunk(*(steps[:0] for steps in chunks[0]))] * (self.count - len(chunks))
            losses = self._round(chunks, *merge_shares([chunk.words for chunk in chunks]))
            for loss in losses[: stop - start]:
                report(float(loss))
            if time.monotonic() > deadline:
                return

    def _train_round(self, chunks: list[Chunk], words: tf.Tensor, shares: tf.Tensor) -> tuple[tf.Tensor, ...]:
        def train_and_merge(chunk: Chunk) -> tf.Tensor:
            before = self.model.read(words).present()
            loss = self.train(chunk)
            moves = [new - old for new, old in zip(self.model.read(words).present(), before, strict=True)]
            summed = tf.distribute.get_replica_context().all_reduce("SUM", moves)
            self.model.write(
                words, WordWeights(*(old + shares * move for old, move in zip(before, summed, strict=True)))
            )
            return loss

        own = self.strategy.experimental_distribute_values_from_function(lambda c: chunks[c.replica_id_in_sync_group])
        return self.strategy.experimental_local_results(self.strategy.run(train_and_merge, [own]))


def merge_shares(words_of_replicas: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The words of a round [n], and what to multiply the sum of the replicas' moves by [n, 1].

    A rare word's moves add up, as they would on one device. A common word gets to the same place on every
    replica, so its moves are averaged.
    """
    size = max(words.max(initial=0) for words in words_of_replicas) + 1
    uses = np.stack([np.bincount(words.ravel(), minlength=size) for words in words_of_replicas])
    touched = np.flatnonzero(uses.any(0))
    settling = SETTLING * uses[:, touched]
    shares = np.expm1(-settling.sum(0)) / np.expm1(-settling).sum(0)
    return touched.astype(np.int32), shares.astype(np.float32)[:, None]
