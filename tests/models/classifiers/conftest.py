import itertools
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.builder import NetworkBuilder
from textmill.models.classifiers.networks.entry import ModelEntry
from textmill.models.classifiers.networks.registry import MODELS
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import TokenRows
from textmill.models.classifiers.training.rows import LabelledRows
from textmill.models.classifiers.training.trainer import NetworkTrainer
from textmill.models.devices import mirrored_strategy
from textmill.transforms.tokenizer import IdRange


@pytest.fixture(scope="session")
def rows_of():
    """Rows from lists of token ids, which also stand for their n-grams. A label may be a dict of soft targets."""

    def make(ids, labels, names=("a", "b"), weights=None):
        lists = pa.array(ids, pa.list_(pa.int32()))
        table = pa.table(
            {
                "word": lists,
                "word_ngrams": lists,
                "labels": [list(label) for label in labels],
                "weight": np.float32(weights or [1] * len(ids)),
            }
        )
        if isinstance(labels[0], dict):
            targets = [list(label.values()) for label in labels]
            table = table.append_column("targets", pa.array(targets, pa.list_(pa.float32())))
        return LabelledRows(lambda _: [table], list(names))

    return make


@pytest.fixture(scope="session")
def few_rows(rows_of):
    return rows_of([[1, 2, 3], [4], [], [5, 6, 7, 8, 9, 1], [2, 2], [9, 8], [3, 4, 5], [6], [7, 1]], "abbabaabb")


@pytest.fixture(scope="session")
def builder_of():
    def make(ids=30, token_rows=None, task=None):
        task = task or Task.of({"a": 1, "b": 1}, False, ClassifierSettings())
        token_rows = token_rows or TokenRows.without_vectors("word", IdRange(ids, has_unknown=False))
        return NetworkBuilder(task, token_rows, ["word_ngrams"], seed=0)

    return make


@pytest.fixture
def train(builder_of, tmp_path):
    """Train a network by these settings and save it. Gives its record, its state's values and a way to load it."""
    numbers = itertools.count()

    def train(rows, validation=None, *, builder=None, strategy=None, name=None, report=None, board=None, **settings):
        builder = builder or builder_of()
        trainer = NetworkTrainer(builder, strategy or mirrored_strategy(), tmp_path, board)
        name = name or f"network-{next(numbers)}"
        saved = trainer.train(name, ClassifierSettings(**settings), rows, validation, report or (lambda *_: None))
        return SimpleNamespace(
            record=saved.record,
            logits=saved.validation_logits,
            values=saved.read_weights()[1],
            load=lambda: builder.load(saved),
        )

    return train


@pytest.fixture
def register(monkeypatch):
    """Add a model to the registry for one test."""
    return lambda name, *fields, **more: monkeypatch.setitem(MODELS, name, ModelEntry(*fields, **more))
