"""The rows a second that the training input delivers from disk to a step that costs nothing.

python benchmarks/input_speed.py DATA
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from scale import short_rows
from stored_features import ON_LARGE_DATA, ON_SMALL_DATA, builder_for, store

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.networks.registry import MODELS
from textmill.models.classifiers.training.input import Batch, TrainingInput
from textmill.models.devices import mirrored_strategy

CASES = [
    ("word ids", "average", {}, 1, 100_000),
    ("n-grams of large data", "ngram", ON_LARGE_DATA, MODELS["ngram"].recipe.large_data_growth, 100_000),
    ("n-grams of small data", "ngram", ON_SMALL_DATA, 1, 20_000),
]
EPOCHS = 2


def rows_per_second(source: TrainingInput) -> float:
    @tf.function(autograph=False)
    def take(batches: Iterator[Batch], steps: tf.Tensor) -> None:
        tf.while_loop(lambda done: done < steps, lambda done: [done + tf.size(next(batches).weights[:1])], [0])

    batches, steps = source.batches(), EPOCHS * source.steps_per_epoch
    take(batches, tf.constant(1))
    start = time.perf_counter()
    take(batches, tf.constant(steps))
    return EPOCHS * source.row_count / (time.perf_counter() - start)


def main(data: Path, scratch: Path) -> None:
    for name, model, longest_ngrams, growth, count in CASES:
        texts = list(short_rows(data, count))
        builder = builder_for(texts, longest_ngrams)
        rows = store(texts, builder.task.labels, longest_ngrams, scratch / f"{name}.parquet")
        network, blueprint = builder.build(ClassifierSettings(model=model), rows, growth)
        batch_size = blueprint.recipe.batch_size
        speed = rows_per_second(TrainingInput(network, rows, count, batch_size, mirrored_strategy(), seed=0))
        print(f"{name:24} batches of {batch_size:3} {speed:10,.0f} rows a second", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
