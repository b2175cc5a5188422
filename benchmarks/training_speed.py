"""Examples per second on MR, beside the same network written plainly in Keras: `model.fit` and fixed padding.

    python benchmarks/training_speed.py DATA [MODEL...]

Both get the same ids, batch size, optimiser and epochs, and are timed from the second epoch on.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import pyarrow as pa
import tensorflow as tf
from measuring import read_csv

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.blueprint import Blueprint
from textmill.models.classifiers.builder import NetworkBuilder
from textmill.models.classifiers.networks.registry import thread_limits_for
from textmill.models.classifiers.prediction import RowPredictor
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import TokenRows
from textmill.models.classifiers.training.rows import LabelledRows
from textmill.models.classifiers.training.trainer import NetworkTrainer
from textmill.models.devices import mirrored_strategy
from textmill.transforms.tokenizer import IdRange
from textmill.transforms.words import split_words

EPOCHS, LABELS = 3, ["neg", "pos"]
layers = keras.layers


def plain_network(name: str, blueprint: Blueprint, tokens: int, length: int) -> keras.Model:
    settings, recipe = blueprint.settings, blueprint.recipe
    ids = keras.Input((length,), dtype="int32")
    x = layers.Embedding(tokens, recipe.embedding_dim, mask_zero=name != "cnn")(ids)
    x = layers.Dropout(recipe.embedding_dropout)(x)
    if name == "average":
        x = layers.Dense(settings.hidden_units, "relu")(layers.GlobalAveragePooling1D()(x))
    elif name == "cnn":
        pooled = [
            layers.GlobalMaxPooling1D()(layers.Conv1D(settings.filters, w, activation="relu")(x))
            for w in settings.widths
        ]
        x = layers.Concatenate()(pooled)
    elif name == "bigru":
        x = layers.Bidirectional(layers.GRU(settings.gru_units))(x)
    else:
        x = layers.Dropout(recipe.dropout)(
            layers.Bidirectional(layers.LSTM(settings.lstm_layers[0], return_sequences=True))(x)
        )
        x = layers.Bidirectional(layers.LSTM(settings.lstm_layers[1]))(x)
    limit = keras.constraints.MaxNorm(settings.max_norm) if name == "cnn" else None
    model = keras.Model(ids, layers.Dense(1, "sigmoid", kernel_constraint=limit)(layers.Dropout(recipe.dropout)(x)))
    optimizer = keras.optimizers.get(
        {"class_name": recipe.optimizer, "config": {"learning_rate": recipe.learning_rate}}
    )
    model.compile(optimizer, "binary_crossentropy")
    return model


def as_rows(ids: list[list[int]], labels: list[str]) -> LabelledRows:
    table = pa.table({"word": ids, "labels": [[label] for label in labels], "weight": np.ones(len(ids), np.float32)})
    return LabelledRows(lambda _: [table], LABELS)


def time_ours(name: str, builder: NetworkBuilder, rows: LabelledRows, test: LabelledRows) -> tuple[float, np.ndarray]:
    """The seconds that the epochs after the first take, and whether each test row is called positive."""
    epoch_ends = {}

    def note_time(_: float, detail: str, __: object) -> None:
        epoch_ends[detail.partition(",")[0]] = time.perf_counter()  # an epoch's last report comes at its end

    with tempfile.TemporaryDirectory() as scratch:
        trainer = NetworkTrainer(builder, mirrored_strategy(), Path(scratch))
        saved = trainer.train(name, ClassifierSettings(model=name, epochs=EPOCHS), rows, report=note_time)
        logits = RowPredictor(builder.load(saved), builder.task).logits(test)
    return epoch_ends[f"epoch {EPOCHS}"] - epoch_ends["epoch 1"], logits.argmax(1) == 1


def time_plain(model: keras.Model, ids: np.ndarray, targets: np.ndarray, batch_size: int) -> float:
    """The seconds that the epochs after the first take."""
    epoch_ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: epoch_ends.append(time.perf_counter()))
    model.fit(ids, targets, batch_size, EPOCHS, verbose=0, callbacks=[clock])
    return epoch_ends[-1] - epoch_ends[0]


def train(data: Path, name: str, is_plain: bool) -> tuple[float, float]:
    """One side's examples a second and test accuracy."""
    (texts, labels), (test_texts, test_labels) = (read_csv(data / f"mr/{split}.csv") for split in ("train", "test"))
    words, test_words = (split_words(tf.constant(part), True).to_list() for part in (texts, test_texts))
    numbers = {word: place for place, word in enumerate(Counter(word for text in words for word in text), 2)}
    ids, test_ids = ([[numbers.get(word, 1) for word in text] for text in part] for part in (words, test_words))
    length, tokens, rows = max(map(len, ids)), len(numbers) + 2, as_rows(ids, labels)
    task = Task.of(Counter(labels), False, ClassifierSettings())
    builder = NetworkBuilder(task, TokenRows.without_vectors("word", IdRange(tokens, False)), [], seed=0)
    if is_plain:
        padded, test_padded = (keras.utils.pad_sequences(part, length, padding="post") for part in (ids, test_ids))
        _, blueprint = builder.build(ClassifierSettings(model=name), rows)
        model = plain_network(name, blueprint, tokens, length)
        seconds = time_plain(model, padded, np.array(labels) == "pos", blueprint.recipe.batch_size)
        answers = model.predict(test_padded, verbose=0)[:, 0] > 0.5
    else:
        seconds, answers = time_ours(name, builder, rows, as_rows(test_ids, test_labels))
    return len(ids) * (EPOCHS - 1) / seconds, float(np.mean(answers == (np.array(test_labels) == "pos")))


def in_own_process(data: Path, name: str, is_plain: bool) -> tuple[float, float]:
    """Threads are set for a whole process. Ours are as `textmill train` sets them, and Keras keeps its defaults."""
    variables = {} if is_plain else thread_limits_for(name)
    with mock.patch.dict(os.environ, variables), ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(train, data, name, is_plain).result()


def main(data: Path, models: list[str]) -> None:
    for name in models:
        (rate, score), (plain_rate, plain_score) = (in_own_process(data, name, is_plain) for is_plain in (False, True))
        theirs = f"plain Keras {plain_rate:7,.0f}/s at {plain_score:.1%}"
        print(f"{name:8} {rate:7,.0f}/s at {score:.1%}; {theirs}: {rate / plain_rate:.1f}x", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["average", "cnn", "bigru", "bilstm"])
