"""A Keras model of your own, in textmill's pipeline. From this folder:

    PYTHONPATH=. textmill train DATA --out DIR --model own_model:build

It gets the tokeniser, word vectors, training loop, calibration, gate and export of the built-in models.
"""

import keras

from textmill.models.classifiers.blueprint import Blueprint


def build(blueprint: Blueprint) -> keras.Model:
    """Token ids [batch, time], padded with 0, to logits [batch, outputs]. Padding must not change a text's logits."""
    ids = blueprint.ids()
    features = keras.layers.Dense(64, activation="relu")(blueprint.embedding()(ids))  # [batch, time, 64]
    is_token = keras.ops.cast(keras.ops.expand_dims(ids > 0, -1), "float32")
    strongest = keras.ops.max(features * is_token, axis=1)  # [batch, 64]
    return keras.Model(ids, blueprint.output()(strongest))
