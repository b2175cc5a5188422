"""What is particular to each model. test_contract.py holds what they share."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.token_rows import TokenRows, hash_table
from textmill.transforms import chars


@pytest.fixture
def model_of(builder_of, few_rows):
    def build(ids=30, **settings):
        network, _ = builder_of(ids).build(ClassifierSettings(**settings), few_rows)
        return network.model

    return build


def test_the_average_model_has_the_classic_size(model_of):
    assert model_of(ids=8185, model="average").count_params() == 131_249


def test_the_cnn_is_a_convolution_with_max_pooling_in_value_and_gradient(model_of):
    layer = model_of(model="cnn", filters=4).get_layer("max_over_time")
    ids = tf.constant([[1, 2, 3, 4, 5, 6], [7, 0, 0, 0, 0, 0]])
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


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
def test_the_lstm_is_the_bidirectional_one_of_keras_in_value_and_gradient(model_of):
    model, ids = model_of(model="bilstm", lstm_layers=[4]), tf.constant([[1, 2, 3, 4], [5, 6, 0, 0]])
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


@pytest.mark.filterwarnings("error:Layer .* was passed an input with a mask")
def test_the_gru_skips_padding_and_does_not_warn_about_its_mask(model_of):
    model = model_of(model="bigru", gru_units=4)
    for weight in model.weights:  # with biases, even a vector of zeros would move the state
        weight.assign(np.random.default_rng(0).normal(size=weight.shape))
    np.testing.assert_allclose(model(tf.constant([[5, 6, 0, 0, 0]])), model(tf.constant([[5, 6]])), atol=1e-6)


def test_a_small_bilstm_on_one_hot_characters_fits_six_phrases(train, builder_of, rows_of):
    phrases = ["Hello, world!", "Bye bye.", "Good morning", "See you later", "Hi there", "Farewell!"]
    rows = rows_of([[i for i in row if i] for row in chars.encode(phrases)], "ababab")
    settings = {"lstm_layers": [16, 16], "embeddings": "one_hot", "epochs": 30, "learning_rate": 0.02}
    trained = train(rows, rows, builder=builder_of(chars.ASCII_SYMBOLS), model="bilstm", **settings)
    assert trained.logits.argmax(1).tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("kind", "moves"), [("static", [False]), ("non_static", [True]), ("two_channel", [False, True])]
)
def test_only_trainable_channels_leave_their_vectors_and_the_output_keeps_its_norm(
    kind, moves, train, builder_of, few_rows
):
    vectors = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    builder = builder_of(token_rows=TokenRows("word", 30, hash_table([], [], 0), vectors=vectors))
    network = train(few_rows, builder=builder, model="cnn", widths=[2], embeddings=kind, max_norm=0.2, epochs=3).load()
    assert [not np.array_equal(table, vectors) for table in network.tables] == moves
    assert np.linalg.norm(network.model.get_layer("output").kernel) <= 0.2 + 1e-6
