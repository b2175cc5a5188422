from typing import get_args

import keras
import numpy as np
import pytest
import tensorflow as tf

from textmill.config.sections.classifier import ClassifierSettings, Optimizer
from textmill.models.classifiers.networks.entry import Recipe
from textmill.models.classifiers.training.optimizers import NetworkOptimizer, WarmupAndDecay
from textmill.models.devices import mirrored_strategy

START = np.ones((3, 2), np.float32)
GRADIENTS = np.random.default_rng(0).normal(size=(3, 3, 2)).astype(np.float32)


def by_halves(gradient, rows=(0, 1, 2)):
    """The gradient of these rows, with each named twice, as a batch that repeats a token gives it."""
    half = gradient[list(rows)] / 2
    return tf.IndexedSlices(tf.concat([half, half], 0), tf.constant([*rows, *rows]), tf.constant([3, 2]))


def descend(recipe, rows=(0, 1, 2)):
    """A dense weight and a table after the same three steps."""
    strategy = mirrored_strategy()
    with strategy.scope():
        dense, table = keras.Variable(START), keras.Variable(START)
        optimizer = NetworkOptimizer(recipe, 3, [table, dense], tables=[table])
    for step, gradient in enumerate(GRADIENTS):
        strategy.run(optimizer.apply, ([tf.constant(gradient), by_halves(gradient, rows)], tf.constant(step)))
    return dense.numpy(), table.numpy()


@pytest.mark.parametrize("name", get_args(Optimizer))
def test_dense_weights_and_tables_step_as_under_keras_with_clipping_and_decay(name):
    decay = 0.01 if name == "adamw" else None
    recipe = Recipe().with_settings(ClassifierSettings(optimizer=name, learning_rate=0.1, clip_norm=2.5), False)
    options = {"learning_rate": 0.1, "global_clipnorm": 2.5, "weight_decay": decay}
    peer, theirs = keras.optimizers.get({"class_name": name, "config": options}), [keras.Variable(START) for _ in "ab"]
    for gradient in GRADIENTS:
        peer.apply([tf.constant(gradient)] * 2, theirs)
    np.testing.assert_allclose(descend(recipe), [variable.numpy() for variable in theirs], atol=1e-5)


def test_a_row_that_no_batch_uses_stays_as_it_is():
    _, table = descend(Recipe(optimizer="adamw", weight_decay=0.1), rows=(0, 2))
    assert (table == START).all(1).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("recipe", "rates"),
    [
        ({}, [6, 6, 6, 6, 6]),
        ({"warmup": 0.4}, [3, 6, 6, 6, 6]),
        ({"warmup": 0.4, "decay": True}, [3, 6, 6, 4, 2]),
        ({"decay": True}, [6, 4.8, 3.6, 2.4, 1.2]),
    ],
)
def test_the_rate_rises_and_falls(recipe, rates):
    schedule = WarmupAndDecay(Recipe(learning_rate=6, **recipe), total_steps=5)
    assert [float(schedule(step)) for step in range(5)] == pytest.approx(rates)
