"""Stacked bidirectional LSTMs, read at the last layer's two final states."""

import keras

from .blueprint import Blueprint, Recipe

RECIPE = Recipe(epochs=30, patience=4, learning_rate=4e-3, dropout=0.3, embedding_dim=32, with_vectors="static")


def build(blueprint: Blueprint) -> keras.Model:
    ids, layers = blueprint.ids(), blueprint.settings.lstm_layers
    states, mask = blueprint.embedding()(ids), keras.ops.greater(ids, 0)
    for depth, units in enumerate(layers, 1):
        lstm = keras.layers.LSTM(units, return_sequences=depth < len(layers), use_cudnn=False)
        states = keras.layers.Bidirectional(lstm, name=f"lstm_{depth}")(states, mask=mask)
        states = keras.layers.Dropout(blueprint.recipe.dropout)(states)
    return keras.Model(ids, blueprint.output()(states))
