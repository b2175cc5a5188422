from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from textmill.config.errors import InputError
from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import Lexicon
from textmill.models.classifiers.training import checkpoint
from textmill.models.classifiers.training.optimizers import SLOTS, Optimizer
from textmill.models.classifiers.training.trainer import RECIPES
from textmill.models.devices import mirrored_strategy
from textmill.transforms import chars

IDS = [[1, 2, 3], [4], [], [5, 6, 7, 8, 9, 1], [2, 2], [9, 8], [3, 4, 5], [6], [7, 1]]
LABELS = "abbabaabb"
STEADY = {"dropout": 0, "embedding_dropout": 0, "batch_size": 8, "epochs": 3, "filters": 8, "lstm_layers": [8, 8]}
HAS_GPU = bool(tf.config.list_physical_devices("GPU"))


def weights(member):
    return [weight.numpy() for weight in member.steps.network.model.trainable_weights]


def assert_same(first, second, tolerance=0):
    for a, b in zip(weights(first), weights(second), strict=True):
        np.testing.assert_allclose(a, b, atol=tolerance)


@pytest.mark.parametrize("model", RECIPES)
def test_two_devices_train_as_one_does_also_on_a_short_last_batch(model, workshop_of, rows_of):
    settings, rows = ClassifierSettings(model=model, l2=0.01, **STEADY), rows_of(IDS, LABELS)
    single = tf.distribute.MirroredStrategy(["/cpu:0"])
    one = replace(workshop_of(), strategy=single).train(model, settings, rows, None)
    two = workshop_of(devices=2).train(model, settings, rows, None)
    assert HAS_GPU or two.steps.strategy.num_replicas_in_sync == 2
    assert_same(one, two, 1e-3 if HAS_GPU else 1e-5)
    assert two.state.history[-1].loss == pytest.approx(one.state.history[-1].loss, abs=1e-3)
    assert two.steps.predict(rows).shape == (9, 2)


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("model", RECIPES)
def test_a_model_trained_on_a_gpu_answers_the_same_on_a_cpu(model, tmp_path, reviews, write_table, cli, monkeypatch):
    data = write_table(tmp_path / "data.csv", reviews(400))
    assert "Trained on GPU:0" in cli("train", data, "--model", model, "--out", tmp_path / "out", "--force").stderr
    on_gpu = cli("predict", tmp_path / "out", "a witty film").stdout.split()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    on_cpu = cli("predict", tmp_path / "out", "a witty film").stdout.split()
    assert on_cpu[0] == on_gpu[0] and float(on_cpu[1]) == pytest.approx(float(on_gpu[1]), abs=2e-3)


def test_the_average_model_has_the_classic_size(workshop_of, rows_of):
    steps, _ = workshop_of(lexicon=Lexicon("word", 8185)).prepare(
        ClassifierSettings(model="average"), rows_of(IDS, LABELS)
    )
    assert steps.network.model.count_params() == 131_249


def test_the_cnn_is_a_convolution_with_max_pooling_in_value_and_gradient(workshop_of, rows_of):
    steps, _ = workshop_of().prepare(ClassifierSettings(model="cnn", filters=4), rows_of(IDS, LABELS))
    layer, ids = steps.network.model.get_layer("max_over_time"), tf.constant([[1, 2, 3, 4, 5, 6], [7, 0, 0, 0, 0, 0]])
    layer.bias.assign(np.full(12, 0.01))
    variables = [kernel.value for kernel in layer.kernels]
    with tf.GradientTape(persistent=True) as tape:
        ours, vectors = layer(ids, training=True), layer.embedding(tf.pad(ids, [[0, 0], [9, 9]]))
        kernels = [tf.transpose(tf.reshape(kernel, [layer.embedding.width, -1, 4]), [1, 0, 2]) for kernel in variables]
        plain = tf.concat(
            [tf.reduce_max(tf.nn.relu(tf.nn.conv1d(vectors, k, 1, "VALID") + 0.01), 1) for k in kernels], 1
        )
    np.testing.assert_allclose(ours, plain, atol=1e-6)
    np.testing.assert_allclose(layer(ids), plain, atol=1e-6)
    for a, b in zip(tape.gradient(ours, variables), tape.gradient(plain, variables), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-6)


def test_the_lstm_is_the_bidirectional_one_of_keras_in_value_and_gradient(workshop_of, rows_of):
    steps, _ = workshop_of().prepare(ClassifierSettings(model="bilstm", lstm_layers=[4]), rows_of(IDS, LABELS))
    model, ids = steps.network.model, tf.constant([[1, 2, 3, 4], [5, 6, 0, 0]])
    ours, vectors = model.get_layer("lstm_1"), model.get_layer("embedding")(ids)
    plain = keras.layers.Bidirectional(keras.layers.LSTM(4))
    plain.build(vectors.shape)

    def as_in_keras(kernels, biases):
        parts = [
            part for kernel, bias in zip(kernels, biases, strict=True) for part in (kernel[:-4], kernel[-4:], bias)
        ]
        return [np.array(part)[..., np.r_[0:4, 8:12, 4:8, 12:16]] for part in parts]

    plain.set_weights(as_in_keras(ours.kernels, ours.biases))
    with tf.GradientTape(persistent=True) as tape:
        found, expected = model(ids), model.get_layer("output")(plain(vectors, mask=ids > 0))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    parts = as_in_keras(tape.gradient(found, ours.kernels), tape.gradient(found, ours.biases))
    for part, wanted in zip(parts, tape.gradient(expected, plain.weights), strict=True):
        np.testing.assert_allclose(part, wanted, atol=1e-6)


def test_a_small_bilstm_on_one_hot_characters_fits_six_phrases(workshop_of, rows_of):
    phrases = ["Hello, world!", "Bye bye.", "Good morning", "See you later", "Hi there", "Farewell!"]
    rows = rows_of([[i for i in row if i] for row in chars.encode(phrases)], "ababab")
    settings = ClassifierSettings(model="bilstm", lstm_layers=[16, 16], embeddings="one_hot")
    member = workshop_of(lexicon=Lexicon("word", chars.ASCII_SYMBOLS)).train("bilstm", settings, rows, None)
    assert member.steps.predict(rows).argmax(1).tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("kind", "moves"), [("static", [False]), ("non_static", [True]), ("two_channel", [False, True])]
)
def test_only_trainable_channels_leave_their_vectors_and_the_output_keeps_its_norm(kind, moves, workshop_of, rows_of):
    vectors = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    settings = ClassifierSettings(model="cnn", embeddings=kind, max_norm=0.2, **STEADY)
    member = workshop_of(lexicon=Lexicon("word", 30, None, vectors)).train("cnn", settings, rows_of(IDS, LABELS), None)
    model = member.steps.network.model
    tables = [channel.table.numpy() for channel in model.get_layer("max_over_time").embedding.channels]
    assert [not np.array_equal(table, vectors) for table in tables] == moves
    assert np.linalg.norm(model.get_layer("output").kernel) <= 0.2 + 1e-6


@pytest.mark.parametrize("name", SLOTS)
@pytest.mark.parametrize("by_rows", [False, True])
def test_each_optimiser_steps_as_that_of_keras(name, by_rows):
    strategy, start = mirrored_strategy(), np.ones((3, 2), np.float32)
    with strategy.scope():
        ours = keras.Variable(start)
        optimizer = Optimizer(name, [ours], strategy)
    theirs, peer = keras.Variable(start), keras.optimizers.get({"class_name": name, "config": {"learning_rate": 0.1}})
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=(3, 3, 2)).astype(np.float32), 1):
        halves = tf.IndexedSlices(tf.concat([gradient / 2] * 2, 0), tf.constant([0, 1, 2] * 2))
        optimizer.apply([halves if by_rows else tf.constant(gradient)], tf.constant(0.1), tf.constant(float(step)))
        peer.apply([tf.constant(gradient)], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)


def test_a_seed_repeats_a_run_and_a_killed_one_resumes_to_the_same_weights(workshop_of, rows_of, monkeypatch):
    settings, rows = ClassifierSettings(model="cnn", epochs=4, filters=8, batch_size=4), rows_of(IDS, LABELS)
    whole, epochs_run = workshop_of().train("whole", settings, rows, rows), []
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)

    def stop_in_the_third_epoch(_, detail):
        if detail.startswith("epoch 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workshop_of().train("cut", settings, rows, rows, stop_in_the_third_epoch)
    resumed = workshop_of().train("cut", settings, rows, rows, lambda _, detail: epochs_run.append(detail[:7]))
    assert set(epochs_run) == {"epoch 3", "epoch 4"}
    assert_same(whole, resumed)


def test_early_stopping_ends_on_the_best_epoch_and_tensorboard_shows_it(workshop_of, rows_of, tmp_path):
    rows, contrary = rows_of([[1], [2]] * 400, "ab" * 400), rows_of([[1], [2]], "ba")
    settings = ClassifierSettings(model="average", patience=2, batch_size=4)
    member = workshop_of(tensorboard=tmp_path).train("average", settings, rows, contrary)
    assert (member.state.best_epoch, len(member.state.history)) == (1, 3)
    assert_same(member, workshop_of().train("once", settings.model_copy(update={"epochs": 1}), rows, None))

    tags = EventAccumulator(str(tmp_path / "average")).Reload().Tags()
    assert tags["graph"] and {"loss", "validation_score"} <= set(tags["tensors"])
    assert {tag.split("/")[0] for tag in tags["histograms"]} == {"weights", "updates", "activations"}


@pytest.mark.parametrize("model", ["ngram", "average"])
@pytest.mark.parametrize("by", ["class", "row"])
def test_weights_let_a_minority_win(model, by, workshop_of, rows_of):
    settings = ClassifierSettings(model=model, class_weights={"b": 9} if by == "class" else None, dropout=0)
    rows = rows_of(
        [[1]] * 40 + [[2]] * 10, "aaab" * 10 + "a" * 10, weights=[1, 1, 1, 9] * 10 + [1] * 10 if by == "row" else None
    )
    member = workshop_of(task=Task.of({"a": 40, "b": 10}, False, settings)).train(model, settings, rows, None)
    assert member.steps.predict(rows_of([[1], [2]], "aa")).argmax(1).tolist() == [1, 0]


def test_divergence_points_to_the_learning_rate(workshop_of, rows_of):
    settings = ClassifierSettings(model="average", optimizer="sgd", learning_rate=1e30)
    with pytest.raises(InputError, match="learning_rate below 1e"):
        workshop_of().train("average", settings, rows_of(IDS, LABELS), None)
