"""Runs a job from its last checkpoint to its end."""

import contextlib
import time

import numpy as np
import tensorflow as tf

from ...config import progress
from .. import devices
from .corpus import Corpus
from .feed import Feed
from .kernel import SkipGram
from .monitor import Monitor
from .request import TrainingProgress, TrainingRequest
from .workers import Replicas, Threads, Workers


def uses_threads(job: TrainingRequest) -> bool:
    return job.cpu_devices == 1 and not tf.config.list_physical_devices("GPU")


def train(job: TrainingRequest, threads: int) -> None:
    """Leaves the result as the job's checkpoint."""
    started = time.monotonic()
    feed = Feed(Corpus(job.corpus_file, np.load(job.counts_file)), job.settings, job.seed)
    strategy = devices.mirrored_strategy(job.cpu_devices)
    with strategy.scope():
        model = SkipGram(job.settings, feed.sampling, job.seed)
    workers: Workers = Threads(model, feed, threads) if uses_threads(job) else Replicas(model, feed, strategy)
    facts = _resume(job, model, len(feed)) if job.checkpoint_file.exists() else TrainingProgress()
    facts.devices = devices.describe(strategy)

    with contextlib.closing(Monitor(job, feed, facts, started)) as monitor:
        while facts.chunks < len(feed):
            workers.run(facts.chunks, time.monotonic() + job.settings.checkpoint_seconds, monitor.report)
            if facts.chunks == len(feed):
                last = feed.chunk(len(feed) - 1)
                monitor.check(float(model.mean_loss(last.words[:8], last.documents[:8])))
                facts.held_out_loss = float(model.mean_loss(*feed.held_out())) if feed.corpus.held_out else None
            job.write_checkpoint(facts, model.tables.present())


def _resume(job: TrainingRequest, model: SkipGram, chunks: int) -> TrainingProgress:
    tables = model.tables.present()
    facts, saved = job.read_checkpoint(len(tables))
    for table, values in zip(tables, saved, strict=True):
        table.assign(values)
    progress.note(f"Resumed from a checkpoint at {facts.chunks / chunks:.0%} of the training.")
    return facts
