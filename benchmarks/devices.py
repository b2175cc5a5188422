"""Training on several devices.

    python benchmarks/devices.py scaling                  speed on made-up rows, from one GPU to all
    python benchmarks/devices.py quality DATA [CASE...]   validation accuracy with the batches of one CPU and of GPUs

Without a GPU both run on logical CPU devices, with the sizes that GPUs would get.
"""

import contextlib
import functools
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import tensorflow as tf
from measuring import read_csv
from short_texts import Rows, sentences
from stored_features import ON_LARGE_DATA, ON_SMALL_DATA, WORD_IDS, builder_for, store

from textmill.config.sections.classifier import ClassifierSettings
from textmill.config.sections.word2vec import Word2VecSettings
from textmill.models import devices
from textmill.models.classifiers.networks.registry import MODELS
from textmill.models.classifiers.training.rows import LabelledRows
from textmill.models.classifiers.training.trainer import NetworkTrainer
from textmill.models.word2vec.corpus import EncodedCorpus, write_corpus
from textmill.models.word2vec.feed import Feed
from textmill.models.word2vec.kernel import SkipGram
from textmill.models.word2vec.workers import ReplicaWorkers

ROWS_PER_DEVICE, WORDS_PER_ROW = 110_000, 20
"""Enough rows for every model to get its largest batch."""
EPOCHS = 50
SCALING_CPU_DEVICES, QUALITY_CPU_DEVICES = 2, 4


def made_up_ids(devices_in_use: int) -> np.ndarray:
    """[rows, words]: ids from 1 up, whose frequencies fall with their rank as those of words do."""
    shape = (ROWS_PER_DEVICE * devices_in_use, WORDS_PER_ROW)
    return (WORD_IDS ** np.random.default_rng(0).random(shape)).astype(np.int32)


class TimeIsUpError(Exception):
    pass


class Stopwatch:
    """Hears how much work is done, and ends it after a while. The first reports include compiling, and do not count."""

    def __init__(self) -> None:
        self.seconds, self._reports = 10 if devices.has_gpu() else 1, []

    def note(self, done: float) -> None:
        self._reports.append((time.perf_counter(), done))
        if len(self._reports) > 2 and self._reports[-1][0] - self._reports[1][0] > self.seconds:
            raise TimeIsUpError

    @property
    def speed(self) -> float:
        seconds, work = np.subtract(self._reports[-1], self._reports[1])
        return work / seconds


def classifier_speed(model: str, strategy: tf.distribute.Strategy, folder: Path) -> float:
    """Rows a second."""
    ids = made_up_ids(strategy.num_replicas_in_sync)
    lists = pa.ListArray.from_arrays(np.arange(0, ids.size + 1, WORDS_PER_ROW, dtype=np.int32), ids.ravel())
    labels = pa.array([["even"], ["odd"]]).take(ids[:, 0] % 2)
    table = pa.table({"word": lists, "word_ngrams": lists, "labels": labels, "weight": np.ones(len(ids), np.float32)})
    builder, watch = builder_for([("", "even"), ("", "odd")], ON_LARGE_DATA), Stopwatch()
    trainer = NetworkTrainer(builder, strategy, folder, sizes_for_gpus=True)
    rows, rows_in_all = LabelledRows(lambda _: [table], builder.task.labels), len(ids) * EPOCHS
    with contextlib.suppress(TimeIsUpError):
        trainer.train(
            model,
            ClassifierSettings(model=model, epochs=EPOCHS),
            rows,
            report=lambda share, *_: watch.note(share * rows_in_all),
        )
    return watch.speed


def word2vec_speed(strategy: tf.distribute.Strategy, folder: Path) -> float:
    """Words a second."""
    ids = made_up_ids(strategy.num_replicas_in_sync) - 1
    write_corpus(folder / "ids", [(ids.ravel(), np.full(len(ids), WORDS_PER_ROW))])
    corpus = EncodedCorpus(folder / "ids", np.bincount(ids.ravel()) + 1)
    feed = Feed(corpus, Word2VecSettings(epochs=EPOCHS), 0, "gpu", strategy.num_replicas_in_sync)
    with strategy.scope():
        model = SkipGram(feed.settings, feed.sampling, 0, feed.sizes.sums_repeats)
    watch, words_done = Stopwatch(), iter(np.linspace(0, ids.size * EPOCHS, len(feed) + 1))
    with contextlib.suppress(TimeIsUpError):
        ReplicaWorkers(model, feed, strategy).run(0, np.inf, lambda: watch.note(next(words_done)))
    return watch.speed


def scaling() -> None:
    if not devices.has_gpu():
        print("NO GPU WAS TESTED.", devices.unused_gpu_note() or "This machine has no NVIDIA GPU.")
        print("The figures below are of logical CPU devices, which share their cores, and say nothing about GPUs.\n")
    names = devices.mirrored_strategy(SCALING_CPU_DEVICES).extended.worker_devices
    counts = sorted({len(names), *(2**power for power in range(len(names).bit_length()))})
    speeds: dict[str, Callable[..., float]] = {model: functools.partial(classifier_speed, model) for model in MODELS}
    print("Rows a second, or words for word2vec, and the gain over one device")
    print(" " * 10 + "".join(f"{count:>16} {'GPU' if devices.has_gpu() else 'CPU'}" for count in counts))
    for name, speed_on in (speeds | {"word2vec": word2vec_speed}).items():
        found = []
        for count in counts:
            strategy = (
                tf.distribute.MirroredStrategy(names[:count]) if devices.has_gpu() else devices.mirrored_strategy(count)
            )
            with tempfile.TemporaryDirectory() as folder:
                found.append(speed_on(strategy, Path(folder)))
        print(f"{name:10}" + "".join(f"{speed:13,.0f} {speed / found[0]:5.2f}x" for speed in found), flush=True)


def quality_sets(data: Path) -> Iterator[tuple[str, Rows, Rows, dict[str, int]]]:
    """Each set's name, training rows, validation rows and n-grams. No test file is read."""
    chance = random.Random(0)
    intents = list(zip(*read_csv(data / "clinc150/train.csv"), strict=True))
    chance.shuffle(intents)
    yield "clinc150", intents[3000:], intents[:3000], ON_SMALL_DATA
    reviews = list(zip(*read_csv(data / "imdb/train.csv"), strict=True))
    chance.shuffle(reviews)
    training, validation = (
        [(sentence, label) for review, label in part for sentence in sentences(review)]
        for part in (reviews[2000:10_000], reviews[:2000])
    )
    chance.shuffle(training)
    yield "imdb-sentences", training, validation, ON_LARGE_DATA


def quality(data: Path, cases: list[str]) -> None:
    """A case is a set and a model, such as `clinc150:cnn`."""
    several, one = devices.mirrored_strategy(QUALITY_CPU_DEVICES), tf.distribute.MirroredStrategy(["/cpu:0"])
    for name, training, validation, longest_ngrams in quality_sets(data):
        if not (models := [model for model in MODELS if not cases or f"{name}:{model}" in cases]):
            continue
        builder = builder_for(training, longest_ngrams)
        with tempfile.TemporaryDirectory() as folder:
            rows = store(training, builder.task.labels, longest_ngrams, Path(folder, "training"))
            judges = store(validation, builder.task.labels, longest_ngrams, Path(folder, "validation"))
            for model in models:
                for sized_for, strategy in (("cpu", one), ("gpus", several)):
                    trainer = NetworkTrainer(builder, strategy, Path(folder), sizes_for_gpus=sized_for == "gpus")
                    record = trainer.train(f"{model}-{sized_for}", ClassifierSettings(model=model), rows, judges).record
                    score = record.history[record.best_epoch - 1].validation_score
                    print(
                        f"{name:15}{record.name:14}{score:.2%} at epoch {record.best_epoch}.", *record.notes, flush=True
                    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["scaling"]:
            scaling()
        case ["quality", data, *cases]:
            quality(Path(data), cases)
        case _:
            sys.exit(__doc__)
