"""Follows a training: its progress bar, its loss curve, and whether it has diverged."""

import math
import threading
import time

import numpy as np
import tensorflow as tf

from ...config.errors import InputError
from ...config.progress import advance
from ...config.sections.word2vec import Word2VecSettings
from ...formats.records.manifest import LossPoint
from .feed import Feed
from .kernel import SkipGram
from .request import TrainingProgress, TrainingRequest
from .schedule import learning_rates

CURVE_POINTS = 25
"""The most points on the loss curve after the first, which is the untrained model's."""
SECONDS_BETWEEN_UPDATES = 0.5
DIVERGED_FACTOR = 3
"""A loss this many times that of guessing at random does not come back."""


class TrainingMonitor:
    """Keeps `progress` up to date as workers finish chunks, and shows it on the terminal and in TensorBoard.

    It measures the loss itself, always on the same sample of text. Threads finish their chunks in any order, so
    losses that they measured would reach the curve out of order.
    """

    def __init__(
        self, request: TrainingRequest, model: SkipGram, feed: Feed, progress: TrainingProgress, started: float
    ) -> None:
        """`started` is when this process began the training, by `time.monotonic`."""
        self.request, self.feed, self.progress = request, feed, progress
        self._started = started - progress.seconds  # a resumed training counts its earlier time too
        self._last_shown = 0.0
        sample = feed.training_sample()
        self._sample_loss = tf.function(lambda: model.mean_loss(*sample), autograph=False)
        self._lock = threading.Lock()
        self._writer = tf.summary.create_file_writer(str(request.tensorboard))
        if not progress.history:
            self._add_point()

    def count_chunk(self) -> None:
        """Note that a worker has finished a chunk. Raises InputError if the training has diverged."""
        with self._lock:
            progress, now = self.progress, time.monotonic()
            progress.chunks += 1
            progress.seconds = now - self._started
            words_in_epoch = self.request.corpus_words * self.feed.corpus.trained_share
            progress.words_per_second = words_in_epoch * self._epochs_done / progress.seconds

            points_due = 1 + progress.chunks * CURVE_POINTS // len(self.feed)
            if len(progress.history) < points_due:
                self._add_point()
            if now > self._last_shown + SECONDS_BETWEEN_UPDATES:
                self._last_shown = now
                self._show()

    def close(self) -> None:
        self._writer.close()

    @property
    def _share_done(self) -> float:
        return self.progress.chunks / len(self.feed)

    @property
    def _epochs_done(self) -> float:
        return self._share_done * self.feed.epochs

    def _show(self) -> None:
        epoch = f"epoch {math.ceil(self._epochs_done)}/{self.feed.epochs}"
        loss, speed = self.progress.history[-1].loss, self.progress.words_per_second
        advance(self._share_done, f"{epoch}, loss {loss:.2f}, {speed:,.0f} words/s")

    def _add_point(self) -> None:
        step = self.feed.step_at(self.progress.chunks)
        point = LossPoint(
            epoch=self._epochs_done,
            step=round(step),
            loss=float(self._sample_loss()),
            learning_rate=float(learning_rates(self.request.settings, np.array(step), self.feed.schedule_steps)),
            words_per_second=self.progress.words_per_second,
        )
        with self._writer.as_default(step=point.step):
            tf.summary.scalar("loss", point.loss)
            tf.summary.scalar("learning_rate", point.learning_rate)
            tf.summary.scalar("words_per_second", point.words_per_second)
        self.progress.history.append(point)
        _check_not_diverged(point.loss, self.request.settings)


def _check_not_diverged(loss: float, settings: Word2VecSettings) -> None:
    loss_of_guessing = (1 + settings.negatives) * math.log(2)
    if math.isnan(loss) or loss >= DIVERGED_FACTOR * loss_of_guessing:
        lower_rate = min(settings.learning_rate / 2, Word2VecSettings().learning_rate)
        raise InputError(
            f"Training diverged (loss {loss:.3g}), so no vectors were exported. The learning rate of "
            f"{settings.learning_rate:g} is too high for this corpus: try --set word2vec.learning_rate={lower_rate:g}."
        )
