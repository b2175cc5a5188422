import numpy as np
import pyarrow as pa
import pytest

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import Lexicon
from textmill.models.classifiers.training.rows import Rows
from textmill.models.classifiers.training.trainer import Workshop
from textmill.models.devices import mirrored_strategy


@pytest.fixture
def rows_of():
    """Rows from lists of token ids, which also stand for their n-grams."""

    def make(ids, labels, names=("a", "b"), weights=None):
        lists = pa.array(ids, pa.list_(pa.int32()))
        table = pa.table(
            {
                "word": lists,
                "word_ngrams": lists,
                "labels": [[label] for label in labels],
                "weight": np.float32(weights or [1] * len(ids)),
            }
        )
        return Rows(lambda columns: [table.select(columns)], list(names))

    return make


@pytest.fixture
def workshop_of(tmp_path):
    def make(labels=("a", "b"), devices=1, lexicon=None, task=None, **options):
        task = task or Task.of(dict.fromkeys(labels, 1), False, ClassifierSettings())
        strategy = mirrored_strategy(devices)
        return Workshop(task, lexicon or Lexicon("word", 30), ["word_ngrams"], strategy, 0, tmp_path, **options)

    return make
