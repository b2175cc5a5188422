"""A bidirectional GRU, read at its two final states."""

import keras

from ..blueprint import Blueprint, Recipe

RECIPE = Recipe(
    epochs=30,
    patience=4,
    optimizer="rmsprop",
    learning_rate=3e-3,
    dropout=0.3,
    embedding_dropout=0.3,
    with_vectors="static",
)


def build(blueprint: Blueprint) -> keras.Model:
    ids, dropout = blueprint.ids(), blueprint.recipe.dropout
    vectors = blueprint.embedding()(ids)
    gru = keras.layers.GRU(blueprint.settings.gru_units, use_cudnn=False)  # an export with cuDNN would need a GPU
    states = keras.layers.Bidirectional(gru, name="gru")(vectors, mask=keras.ops.greater(ids, 0))
    return keras.Model(ids, blueprint.output()(keras.layers.Dropout(dropout)(states)))
