"""A Keras model together with its way from the Transform's features to its inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import keras
import tensorflow as tf

from ..token_rows import Lexicon

Features = dict[str, tf.RaggedTensor]
Predictor = Callable[[Features], tf.Tensor]
PADDED_TOKENS = 2048
"""The most ids, padding included, that one call of a sequence model takes when it predicts."""


class Network(ABC):
    model: keras.Model
    features: Sequence[str]
    tables: Sequence[tf.lookup.StaticHashTable]
    pads: bool

    @abstractmethod
    def logits(self, features: Features, training: bool) -> tf.Tensor:
        """[batch, outputs]."""

    def predict(self, features: Features) -> tf.Tensor:
        """`logits` for a batch of any size and any mix of lengths."""
        return self.logits(features, training=False)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        """What does the work of `predict` in the export, and the variables that it reads."""
        return self.predict, [weight.value for weight in self.model.weights]

    def activations(self, features: Features) -> dict[str, tf.Tensor]:
        return {"output": self.logits(features, training=False)}


class SequenceNetwork(Network):
    pads = True

    def __init__(self, model: keras.Model, lexicon: Lexicon) -> None:
        self.model, self.lexicon, self.features = model, lexicon, [lexicon.feature]
        self.tables = [] if lexicon.unknown is None else [lexicon.unknown]

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        return self.model(self._padded(features), training=training)

    def predict(self, features: Features) -> tf.Tensor:
        """Longest texts first, in runs of like length: a long text costs its neighbours neither time nor memory."""
        ids = self._padded(features)
        count = tf.shape(ids)[0]
        lengths, order = tf.math.top_k(
            tf.maximum(tf.cast(features[self.features[0]].row_lengths(), tf.int32), 1), count
        )

        def add_run(start: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            run = order[start : start + tf.maximum(PADDED_TOKENS // lengths[start], 1)]
            more = self.model(tf.gather(ids, run)[:, : lengths[start]], training=False)
            return start + tf.size(run), tf.tensor_scatter_nd_update(logits, run[:, None], more)

        nothing = tf.zeros([count, self.model.output_shape[-1]])
        return tf.while_loop(lambda start, _: start < count, add_run, (0, nothing), parallel_iterations=1)[1]

    def activations(self, features: Features) -> dict[str, tf.Tensor]:
        outputs = {layer.name: layer.output for layer in self.model.layers if layer.trainable_weights}
        return keras.Model(self.model.input, outputs)(self._padded(features))

    def _padded(self, features: Features) -> tf.Tensor:
        ids = features[self.lexicon.feature]
        time = tf.maximum(tf.reduce_max(ids.row_lengths()), 1)
        padded = ids.with_values(self.lexicon.rows(ids.values)).to_tensor(0, shape=tf.stack([ids.nrows(), time]))
        return tf.ensure_shape(padded, [None, None])
