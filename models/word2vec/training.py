"""Runs a training from its last checkpoint to its end."""

import contextlib
import time

import numpy as np
import tensorflow as tf

from ...config.progress import note
from .. import devices
from ..checkpoint import read_checkpoint, write_checkpoint
from .corpus import EncodedCorpus
from .feed import Feed
from .kernel import SkipGram
from .monitor import TrainingMonitor
from .request import TrainingProgress, TrainingRequest
from .workers import ReplicaWorkers, ThreadWorkers


def uses_threads(request: TrainingRequest) -> bool:
    """Whether the training runs on threads of one CPU device, and not on replicas."""
    return request.cpu_devices == 1 and not tf.config.list_physical_devices("GPU")


def train(request: TrainingRequest, threads: int) -> None:
    """Train the vectors in this process. The result is the last checkpoint, which `request.read_result` reads."""
    started = time.monotonic()
    feed = Feed(EncodedCorpus(request.corpus_file, np.load(request.counts_file)), request.settings, request.seed)
    strategy = devices.mirrored_strategy(request.cpu_devices)
    with strategy.scope():
        model = SkipGram(request.settings, feed.sampling, request.seed)
    workers = ThreadWorkers(model, feed, threads) if uses_threads(request) else ReplicaWorkers(model, feed, strategy)

    if request.checkpoint_file.exists():
        progress = _restore(request, model)
        note(f"Resumed from a checkpoint at {progress.chunks / len(feed):.0%} of the training.")
    else:
        progress = TrainingProgress(epochs=feed.epochs)
    progress.devices = devices.describe(strategy)

    with contextlib.closing(TrainingMonitor(request, model, feed, progress, started)) as monitor:
        while progress.chunks < len(feed):
            next_checkpoint = time.monotonic() + request.settings.checkpoint_seconds
            workers.run(progress.chunks, next_checkpoint, monitor.count_chunk)
            if progress.chunks == len(feed) and feed.corpus.held_out_spans:
                progress.held_out_loss = float(model.mean_loss(*feed.held_out()))
            write_checkpoint(request.checkpoint_file, progress, model.tables.present())


def _restore(request: TrainingRequest, model: SkipGram) -> TrainingProgress:
    """Put the checkpoint's weights in the model, and return its progress."""
    progress, saved_tables = read_checkpoint(request.checkpoint_file, TrainingProgress)
    for table, values in zip(model.tables.present(), saved_tables, strict=True):
        table.assign(values)
    return progress
