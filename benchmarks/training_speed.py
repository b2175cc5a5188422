"""Examples per second on MR, beside the same network written plainly in Keras: `model.fit` and fixed padding.

    python benchmarks/training_speed.py DATA [MODEL...]

Both get the same ids, batch size, optimiser and epochs, and are timed from the second epoch on.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import keras
import numpy as np
import pyarrow as pa
import tensorflow as tf
from measuring import read_csv

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.blueprint import Blueprint
from textmill.models.classifiers.builder import NetworkBuilder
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


def main(data: Path, models: list[str]) -> None:
    (texts, labels), (test_texts, test_labels) = (read_csv(data / f"mr/{split}.csv") for split in ("train", "test"))
    words, test_words = (split_words(tf.constant(part), True).to_list() for part in (texts, test_texts))
    numbers = {word: place for place, word in enumerate(Counter(word for text in words for word in text), 2)}
    ids, test_ids = ([[numbers.get(word, 1) for word in text] for text in part] for part in (words, test_words))
    length, tokens, truth = max(map(len, ids)), len(numbers) + 2, np.array(test_labels) == "pos"
    padded, test_padded = (keras.utils.pad_sequences(part, length, padding="post") for part in (ids, test_ids))
    task = Task.of(Counter(labels), False, ClassifierSettings())
    builder = NetworkBuilder(task, TokenRows.without_vectors("word", IdRange(tokens, False)), [], seed=0)
    rows, examples = as_rows(ids, labels), len(ids) * (EPOCHS - 1)
    for name in models:
        seconds, answers = time_ours(name, builder, rows, as_rows(test_ids, test_labels))
        ours = f"{examples / seconds:7,.0f}/s at {np.mean(answers == truth):.1%}"

        _, blueprint = builder.build(ClassifierSettings(model=name), rows)
        model = plain_network(name, blueprint, tokens, length)
        plain_seconds = time_plain(model, padded, np.array(labels) == "pos", blueprint.recipe.batch_size)
        answers = model.predict(test_padded, verbose=0)[:, 0] > 0.5
        theirs = f"{examples / plain_seconds:7,.0f}/s at {np.mean(answers == truth):.1%}"
        print(f"{name:8} {ours}; plain Keras {theirs}: {plain_seconds / seconds:.1f}x", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["average", "cnn", "bigru", "bilstm"])
