"""Follows a training: its progress bar, its curves in TensorBoard, and whether it has diverged."""

import math
import threading
import time

import numpy as np
import tensorflow as tf

from ...config import progress
from ...config.errors import InputError
from .feed import Feed
from .request import TrainingProgress, TrainingRequest
from .schedule import learning_rates

POINTS = 50
SECONDS_BETWEEN_UPDATES = 0.5
DIVERGED = 3
"""A loss this many times that of guessing at random does not come back."""


class Monitor:
    def __init__(self, job: TrainingRequest, feed: Feed, facts: TrainingProgress, started: float) -> None:
        self.job, self.feed, self.facts = job, feed, facts
        self._started = started - facts.seconds
        self._shown = 0.0
        self._losses: list[float] = []
        self._lock = threading.Lock()
        self._writer = tf.summary.create_file_writer(str(job.tensorboard))
        facts.epochs = feed.epochs

    def report(self, loss: float) -> None:
        """Count one more chunk."""
        with self._lock:
            facts, now = self.facts, time.monotonic()
            facts.chunks += 1
            done = facts.chunks / len(self.feed)
            facts.seconds = now - self._started
            words = self.job.corpus_words * self.feed.trained_share * facts.epochs * done
            facts.words_per_second = words / facts.seconds
            self._losses.append(loss)
            if not math.isfinite(loss) or int(done * POINTS) > len(facts.history) or done == 1:
                self._add_point(done)
            if now > self._shown + SECONDS_BETWEEN_UPDATES:
                self._shown = now
                epoch = f"epoch {math.ceil(done * facts.epochs)}/{facts.epochs}"
                progress.advance(done, f"{epoch}, loss {loss:.2f}, {facts.words_per_second:,.0f} words/s")

    def check(self, loss: float) -> None:
        settings = self.job.settings
        if not loss < DIVERGED * (1 + settings.negatives) * math.log(2):
            advice = min(settings.learning_rate / 2, type(settings)().learning_rate)
            raise InputError(
                f"Training diverged (loss {loss:.3g}), so no vectors were exported. The learning rate of "
                f"{settings.learning_rate:g} is too high for this corpus: try --set word2vec.learning_rate={advice:g}."
            )

    def close(self) -> None:
        self._writer.close()

    def _add_point(self, done: float) -> None:
        step = self.feed.step_at(self.facts.chunks)
        point = {
            "loss": float(np.mean(self._losses)),
            "learning_rate": float(learning_rates(self.job.settings, np.array(step), self.feed.steps)),
            "words_per_second": self.facts.words_per_second,
        }
        self._losses.clear()
        with self._writer.as_default(step=round(step)):
            for name, value in point.items():
                tf.summary.scalar(name, value)
        self.facts.history.append({"epoch": done * self.facts.epochs, "step": round(step), **point})
        self.check(point["loss"])
