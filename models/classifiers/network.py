"""A Keras model together with the way from the Transform's features to its inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from ...transforms.pretrained.tokenizer import ENCODER_IDS
from ..length_groups import in_length_groups
from .token_rows import TokenRows

Features = dict[str, tf.RaggedTensor]
"""The Transform's outputs for a batch of texts, each [batch, None], without padding."""

Predictor = Callable[[Features], tf.Tensor]

MOST_PADDED_TOKENS = 2048
"""The most ids, padding included, that one call of a sequence model takes when it predicts."""


@dataclass(frozen=True)
class EncoderPredictor:
    """The predictor of a network with a pretrained encoder, in two halves, as its encodings have other uses too."""

    encode: Callable[[tf.RaggedTensor], tf.Tensor]
    """From the encoder's ids [batch, None] to encodings [batch, width]."""
    head: Callable[[tf.Tensor], tf.Tensor]
    """From those to logits [batch, outputs]."""

    def __call__(self, features: Features) -> tf.Tensor:
        return self.head(self.encode(features[ENCODER_IDS]))


class Network(ABC):
    """Splits a model's work in two: `inputs` runs on the host, and `logits` on each replica."""

    model: keras.Model
    features: Sequence[str]
    """The names of the features that it reads."""
    lookups: Sequence[tf.lookup.StaticHashTable | tf.Module]
    tables: Sequence[keras.Variable]
    """The weights of which a batch uses only some rows, such as embeddings."""
    pads: bool
    """Whether a batch costs as much as its longest text, so that texts of like length should share one."""

    @abstractmethod
    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> Any:
        """Do the look-ups and the ragged work, and give dense tensors. Training passes a new `seed` [2] each time."""

    @abstractmethod
    def logits(self, inputs: Any, training: bool) -> tf.Tensor:
        """[batch, outputs]."""

    def predict(self, features: Features) -> tf.Tensor:
        """Logits [batch, outputs] for a batch of any size and any mix of lengths."""
        return self.logits(self.inputs(features), training=False)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        """What does the work of `predict` in the export, and the variables that it reads."""
        return self.predict, [weight.value for weight in self.model.weights]

    def activations(self, features: Features) -> dict[str, tf.Tensor]:
        """Layers' outputs by name, for TensorBoard."""
        return {"output": self.predict(features)}

    @property
    def state(self) -> list[keras.Variable]:
        """All that training changes: weights, statistics such as BatchNormalization's, and dropout's random state."""
        frozen_tables = {id(table) for table in self.tables if not table.trainable}
        return [variable for variable in self.model.variables if id(variable) not in frozen_tables]


class SequenceNetwork(Network):
    """Wraps a Keras model from ids [batch, time], padded with 0, to logits [batch, outputs]."""

    pads = True

    def __init__(self, model: keras.Model, token_rows: TokenRows, tables: Sequence[keras.Variable]) -> None:
        self.model, self.token_rows = model, token_rows
        self.features = [token_rows.feature]
        self.lookups = [token_rows.unknown_rows]
        stock_embeddings = [layer.embeddings for layer in model.layers if isinstance(layer, keras.layers.Embedding)]
        self.tables = [*tables, *stock_embeddings]

    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> tf.Tensor:
        """Embedding rows [batch, time], padded to the longest text."""
        ids = features[self.token_rows.feature]
        time = tf.maximum(tf.reduce_max(ids.row_lengths()), 1)
        rows = ids.with_values(self.token_rows.rows_of(ids.values))
        return tf.ensure_shape(rows.to_tensor(0, shape=tf.stack([ids.nrows(), time])), [None, None])

    def logits(self, inputs: tf.Tensor, training: bool) -> tf.Tensor:
        return self.model(inputs, training=training)

    def predict(self, features: Features) -> tf.Tensor:
        def logits_of(group: tf.RaggedTensor) -> tf.Tensor:
            return self.logits(self.inputs({self.token_rows.feature: group}), training=False)

        ids = features[self.token_rows.feature]
        return in_length_groups(logits_of, ids, self.model.output_shape[-1], MOST_PADDED_TOKENS)

    def activations(self, features: Features) -> dict[str, tf.Tensor]:
        outputs = {layer.name: layer.output for layer in self.model.layers if layer.trainable_weights}
        return keras.Model(self.model.input, outputs)(self.inputs(features))
