"""The mean of a text's embeddings, under one hidden layer."""

import keras
import tensorflow as tf

from ..blueprint import Blueprint, Recipe

RECIPE = Recipe(epochs=30, batch_size=32, learning_rate=3e-3, dropout=0, embedding_dim=16)


class MaskedMean(keras.layers.Layer):
    """[batch, time, dim], zero at padding, to [batch, dim]. An empty text gives zeros."""

    def call(self, vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        tokens = tf.reduce_sum(tf.cast(ids > 0, tf.float32), 1, keepdims=True)
        return tf.reduce_sum(vectors, 1) / tf.maximum(tokens, 1)


def build(blueprint: Blueprint) -> keras.Model:
    ids = blueprint.ids()
    mean = MaskedMean(name="mean")(blueprint.embedding()(ids), ids)
    hidden = keras.layers.Dense(blueprint.settings.hidden_units, activation="relu", name="hidden")(mean)
    return keras.Model(ids, blueprint.output()(keras.layers.Dropout(blueprint.recipe.dropout)(hidden)))
