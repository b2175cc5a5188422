import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.training import input as input_module
from textmill.models.classifiers.training import rows as rows_module
from textmill.models.classifiers.training.input import TrainingInput
from textmill.models.devices import mirrored_strategy

ROWS = st.lists(st.tuples(st.lists(st.integers(1, 9), max_size=4), st.sampled_from("ab")), min_size=1, max_size=14)


@pytest.fixture(scope="module")
def network(builder_of, few_rows):
    return builder_of().build(ClassifierSettings(model="average"), few_rows)[0]


def real_rows(source, first_step, steps):
    """For each step, the weight, ids and label of each row that is no filler, from all replicas."""
    found = []
    for step in itertools.islice(source.batches(first_step), steps):
        parts = tf.nest.map_structure(lambda own: source.strategy.experimental_local_results(own), step)
        ids = [[i for i in row if i] for replica in parts.inputs for row in replica.numpy().tolist()]
        weights, targets, is_real = (np.concatenate(own) for own in (parts.weights, parts.targets, parts.is_real))
        assert not weights[is_real == 0].any()
        found.append([(weights[at], ids[at], "ab"[targets[at].argmax()]) for at in np.flatnonzero(is_real)])
    return found


@settings(max_examples=8)
@given(rows=ROWS, batch_size=st.integers(1, 5), devices=st.integers(1, 2), resumed_at=st.integers(0, 9))
def test_each_epoch_has_each_row_once_wherever_it_resumes(network, rows_of, rows, batch_size, devices, resumed_at):
    ids, labels = zip(*rows, strict=True)
    whole = rows_of(ids, labels, weights=list(range(1, len(rows) + 1)))
    table = pa.concat_tables(whole.read([]))
    pieces = replace(whole, read=lambda _: (table[at : at + 4] for at in range(0, len(table), 4)))
    source = TrainingInput(network, pieces, len(rows), batch_size, mirrored_strategy(devices), seed=0)
    epoch = source.steps_per_epoch
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows_module, "POOL_BYTES", 0)
        patch.setattr(input_module, "MOST_CHUNK_ROWS", 3)
        steps = real_rows(source, 0, 2 * epoch + 12)
        assert real_rows(source, resumed_at, 3) == steps[resumed_at : resumed_at + 3]
    for start in (0, epoch):
        assert sorted(itertools.chain(*steps[start : start + epoch])) == [(n, *row) for n, row in enumerate(rows, 1)]
        assert {len(step) for step in steps[start : start + epoch - 1]} <= {batch_size}
