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
    return request.cpu_devices == 1 and not devices.has_gpu()


def train(request: TrainingRequest, threads: int) -> None:
    """Train the vectors in this process. The result is the last checkpoint, which `request.read_result` reads."""
    started = time.monotonic()
    strategy = devices.mirrored_strategy(request.cpu_devices)
    corpus = EncodedCorpus(request.corpus_file, np.load(request.counts_file))
    device = "gpu" if devices.has_gpu() else "cpu"
    feed = Feed(corpus, request.settings, request.seed, device, strategy.num_replicas_in_sync)
    product_type = devices.fastest_dtype() if device == "cpu" else tf.float32  # casts would cost a GPU more ops
    with strategy.scope():
        model = SkipGram(request.settings, feed.sampling, request.seed, feed.sizes.sums_repeats, product_type)
    workers = ThreadWorkers(model, feed, threads) if uses_threads(request) else ReplicaWorkers(model, feed, strategy)

    if request.checkpoint_file.exists():
        progress = _restore(request, model)
        # Other devices cut the same training into another number of chunks.
        progress.chunks, progress.planned_chunks = progress.chunks * len(feed) // progress.planned_chunks, len(feed)
        note(f"Resumed from a checkpoint at {progress.chunks / len(feed):.0%} of the training.")
    else:
        progress = TrainingProgress(epochs=feed.epochs, planned_chunks=len(feed))
        if request.start_file.exists():
            _start_from_earlier(request, model)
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


def _start_from_earlier(request: TrainingRequest, model: SkipGram) -> None:
    with np.load(request.start_file) as start:
        for name in ("centres", "contexts"):
            table = getattr(model.tables, name)
            values = table.numpy()
            values[start["ids"]] = start[name]
            table.assign(values)
