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
from textmill.models.classifiers.blueprint import Recipe
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import Lexicon
from textmill.models.classifiers.training.loop import fit
from textmill.models.classifiers.training.rows import Rows
from textmill.models.classifiers.training.trainer import Workshop
from textmill.models.devices import mirrored_strategy
from textmill.transforms.words import split_words

EPOCHS, LABELS = 3, ["neg", "pos"]
layers = keras.layers


def plain_network(settings: ClassifierSettings, recipe: Recipe, tokens: int, length: int) -> keras.Model:
    ids = keras.Input((length,), dtype="int32")
    x = layers.Embedding(tokens, recipe.embedding_dim, mask_zero=settings.model != "cnn")(ids)
    x = layers.Dropout(recipe.embedding_dropout)(x)
    if settings.model == "average":
        x = layers.Dense(settings.hidden_units, "relu")(layers.GlobalAveragePooling1D()(x))
    elif settings.model == "cnn":
        pooled = [
            layers.GlobalMaxPooling1D()(layers.Conv1D(settings.filters, w, activation="relu")(x))
            for w in settings.widths
        ]
        x = layers.Concatenate()(pooled)
    elif settings.model == "bigru":
        x = layers.Bidirectional(layers.GRU(settings.gru_units))(x)
    else:
        x = layers.Dropout(recipe.dropout)(
            layers.Bidirectional(layers.LSTM(settings.lstm_layers[0], return_sequences=True))(x)
        )
        x = layers.Bidirectional(layers.LSTM(settings.lstm_layers[1]))(x)
    limit = keras.constraints.MaxNorm(settings.max_norm) if settings.model == "cnn" else None
    model = keras.Model(ids, layers.Dense(1, "sigmoid", kernel_constraint=limit)(layers.Dropout(recipe.dropout)(x)))
    optimizer = keras.optimizers.get(
        {"class_name": recipe.optimizer, "config": {"learning_rate": recipe.learning_rate}}
    )
    model.compile(optimizer, "binary_crossentropy")
    return model


def as_rows(ids: list[list[int]], labels: list[str]) -> Rows:
    table = pa.table({"word": ids, "labels": [[label] for label in labels], "weight": np.ones(len(ids), np.float32)})
    return Rows(lambda _: [table], LABELS)


def main(data: Path, models: list[str]) -> None:
    (texts, labels), (test_texts, test_labels) = (read_csv(data / f"mr/{split}.csv") for split in ("train", "test"))
    words, test_words = (split_words(tf.constant(part), True).to_list() for part in (texts, test_texts))
    numbers = {word: place for place, word in enumerate(Counter(word for text in words for word in text), 2)}
    ids, test_ids = ([[numbers.get(word, 1) for word in text] for text in part] for part in (words, test_words))
    length, tokens, truth = max(map(len, ids)), len(numbers) + 2, np.array(test_labels) == "pos"
    padded, test_padded = (keras.utils.pad_sequences(part, length, padding="post") for part in (ids, test_ids))

    for name in models:
        settings, starts = ClassifierSettings(model=name, epochs=EPOCHS), {}
        with tempfile.TemporaryDirectory() as scratch:
            task = Task.of(Counter(labels), False, settings)
            workshop = Workshop(task, Lexicon("word", tokens), [], mirrored_strategy(), 0, Path(scratch))
            steps, count = workshop.prepare(settings, rows := as_rows(ids, labels))

            def note_start(_: float, detail: str, starts: dict[str, float] = starts) -> None:
                starts.setdefault(detail.split(",")[0], time.perf_counter())

            fit(steps, rows, count, None, seed=0, checkpoint_file=Path(scratch, "state.npz"), report=note_start)
        ours = count * (EPOCHS - 1) / (time.perf_counter() - starts["epoch 2"])
        our_score = np.mean(steps.predict(as_rows(test_ids, test_labels)).argmax(1) == truth)

        model = plain_network(settings, steps.recipe, tokens, length)
        clock = keras.callbacks.LambdaCallback(
            on_epoch_begin=lambda epoch, _, at=starts: at.update({epoch: time.perf_counter()})
        )
        model.fit(padded, np.array(labels) == "pos", steps.recipe.batch_size, EPOCHS, verbose=0, callbacks=[clock])
        plain = count * (EPOCHS - 1) / (time.perf_counter() - starts[1])
        plain_score = np.mean((model.predict(test_padded, verbose=0)[:, 0] > 0.5) == truth)
        theirs = f"plain Keras {plain:7,.0f}/s at {plain_score:.1%}"
        print(f"{name:8} {ours:7,.0f}/s at {our_score:.1%}; {theirs}: {ours / plain:.1f}x", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["average", "cnn", "bigru", "bilstm"])
