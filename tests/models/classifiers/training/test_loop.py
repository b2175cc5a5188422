import gc
import threading

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from textmill.config.errors import InputError
from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.network import Network
from textmill.models.classifiers.networks.parts.masked_mean import MaskedMean
from textmill.models.classifiers.networks.registry import MODELS
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.training import checkpoint, loop
from textmill.models.classifiers.training import trainer as trainer_module
from textmill.models.classifiers.training.trainer import NetworkTrainer, Order
from textmill.models.devices import mirrored_strategy

STEADY = {"dropout": 0, "embedding_dropout": 0, "batch_size": 8, "epochs": 3}
SMALL = {"filters": 8, "widths": [3], "lstm_layers": [8], "gru_units": 8}
HAS_GPU = bool(tf.config.list_physical_devices("GPU"))


def assert_same(first, second, tolerance=0):
    for a, b in zip(first.values, second.values, strict=True):
        np.testing.assert_allclose(a, b, atol=tolerance)


@pytest.fixture
def normalised(register):
    """A model with state beyond its trainable weights: BatchNormalization's statistics, and dropout's seed."""

    def build(blueprint):
        ids = blueprint.ids()
        mean = keras.layers.BatchNormalization(momentum=0.5)(MaskedMean()(blueprint.embedding()(ids), ids))
        return keras.Model(ids, blueprint.output()(blueprint.dropout()(mean)))

    register("normalised", build)
    return "normalised"


@pytest.mark.parametrize("model", MODELS)
def test_two_devices_train_as_one_does_also_on_a_short_last_batch(model, train, few_rows):
    settings = {"model": model, "l2": 0.01, "clip_norm": 0.1, **STEADY, **SMALL}
    mirrored = mirrored_strategy(2)
    assert HAS_GPU or mirrored.num_replicas_in_sync == 2
    one = train(few_rows, strategy=tf.distribute.MirroredStrategy(["/cpu:0"]), **settings)
    two = train(few_rows, few_rows, strategy=mirrored, **settings)
    assert_same(one, two, 1e-3 if HAS_GPU else 1e-5)
    assert two.record.history[-1].loss == pytest.approx(one.record.history[-1].loss, abs=1e-3)
    assert two.logits.shape == (9, 2)


@pytest.mark.parametrize("model", ["normalised", "ngram"])
def test_a_seed_repeats_a_run_and_one_killed_within_an_epoch_resumes_to_the_same_state(
    model, normalised, train, few_rows, monkeypatch
):
    settings = {"model": model, "epochs": 4, "batch_size": 2, "warmup": 0.2}
    whole = train(few_rows, **settings)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(loop, "SECONDS_PER_CALL", 0)
    steps_taken = []

    def stop_once_in_the_third_epoch(share, *_):
        steps_taken.append(round(share * 20))
        if len(steps_taken) == 13:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(few_rows, name="cut", report=stop_once_in_the_third_epoch, **settings)
    resumed = train(few_rows, name="cut", report=stop_once_in_the_third_epoch, **settings)
    assert steps_taken == [*range(1, 14), *range(13, 21)]
    assert resumed.record.history == whole.record.history
    assert_same(whole, resumed)

    train(few_rows, name="cut", report=stop_once_in_the_third_epoch, **settings)
    assert len(steps_taken) == 21  # a network that was finished is not trained again


def test_early_stopping_ends_on_the_best_epochs_whole_state_and_tensorboard_shows_it(
    normalised, train, rows_of, tmp_path
):
    rows, contrary = rows_of([[1], [2]] * 400, "ab" * 400), rows_of([[1], [2]], "ba")
    settings = {"model": normalised, "patience": 2, "batch_size": 4}
    stopped = train(rows, contrary, name="stopped", board=tmp_path / "board", **settings)
    assert (stopped.record.best_epoch, len(stopped.record.history)) == (1, 3)
    assert_same(stopped, train(rows, epochs=1, **settings))
    (moving_mean,) = (weight for weight in stopped.load().model.weights if weight.name == "moving_mean")
    assert moving_mean.numpy().all()
    tags = EventAccumulator(str(tmp_path / "board/stopped")).Reload().Tags()
    assert tags["graph"] and {"loss", "validation_score"} <= set(tags["tensors"])
    assert {tag.split("/")[0] for tag in tags["histograms"]} == {"weights", "updates", "activations"}


@pytest.mark.parametrize("model", ["ngram", "average"])
@pytest.mark.parametrize("by", ["class", "row"])
def test_weights_let_a_minority_win(model, by, train, builder_of, rows_of):
    task = Task.of({"a": 40, "b": 10}, False, ClassifierSettings(class_weights={"b": 9} if by == "class" else None))
    weights = [1, 1, 1, 9] * 10 + [1] * 10 if by == "row" else None
    rows = rows_of([[1]] * 40 + [[2]] * 10, "aaab" * 10 + "a" * 10, weights=weights)
    settings = {"model": model, "dropout": 0, "batch_size": 2, "epochs": 6, "learning_rate": 0.02}
    trained = train(rows, rows_of([[1], [2]], "ba"), builder=builder_of(task=task), **settings)
    assert trained.logits.argmax(1).tolist() == [1, 0]


def test_soft_labels_train_in_the_same_loop_beside_hard_ones(train, rows_of):
    rows = rows_of([[1]] * 200, [{"a": 0.7, "b": 0.3}] * 200) + rows_of([[2]] * 200, "b" * 200)
    trained = train(rows, rows_of([[1], [2]], "ab"), model="average", epochs=8, decay=True, learning_rate=0.03)
    np.testing.assert_allclose(tf.nn.softmax(trained.logits), [[0.7, 0.3], [0, 1]], atol=0.02)


def test_divergence_points_to_the_learning_rate(train, few_rows):
    with pytest.raises(InputError, match="learning_rate below 1e"):
        train(few_rows, model="average", optimizer="sgd", learning_rate=1e30)


def test_networks_side_by_side_end_as_they_do_one_by_one(few_rows, builder_of, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer_module, "usable_cpus", lambda: 2)
    threads = set()

    def orders(suffix):
        settings = [ClassifierSettings(model=model, epochs=4, batch_size=2) for model in ("cnn", "ngram", "average")]
        return [
            Order(own.model + suffix, own, few_rows, few_rows, lambda *_: threads.add(threading.get_ident()))
            for own in settings
        ]

    trainer = NetworkTrainer(builder_of(), mirrored_strategy(), tmp_path)
    together = trainer.train_all(orders(""))
    assert len(threads) == 3
    for saved, order in zip(together, orders("-alone"), strict=True):
        np.testing.assert_equal(saved.read_weights()[1], trainer.train(*order).read_weights()[1])


def test_a_network_that_fails_stops_those_beside_it(few_rows, builder_of, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer_module, "usable_cpus", lambda: 2)
    endless = ClassifierSettings(model="ngram", epochs=10**9)
    diverging = ClassifierSettings(model="average", optimizer="sgd", learning_rate=1e30)
    trainer = NetworkTrainer(builder_of(), mirrored_strategy(), tmp_path)
    with pytest.raises(InputError, match="diverged"):
        trainer.train_all([Order("endless", endless, few_rows), Order("diverging", diverging, few_rows)])


@pytest.mark.parametrize(("model", "devices"), [("ngram", 1), ("cnn", 1), ("cnn", 2)])
def test_a_finished_training_leaves_neither_its_network_nor_its_graphs_in_memory(train, few_rows, model, devices):
    def held():
        for _ in range(3):  # each collection may free what keeps the next things
            gc.collect()
        return sum(isinstance(thing, Network | tf.Graph) for thing in gc.get_objects())

    settings = {"model": model, "epochs": 1, "clip_norm": 1, "strategy": mirrored_strategy(devices)}
    train(few_rows, few_rows, **settings)
    after_the_first = held()
    train(few_rows, few_rows, **settings)
    assert held() <= after_the_first
