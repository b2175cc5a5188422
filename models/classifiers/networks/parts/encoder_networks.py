"""A pretrained encoder under a head. Either kind is exported in float32, which runs well on any CPU."""

import gc
from collections.abc import Container

import keras
import tensorflow as tf

from .....transforms.pretrained.tokenizer import ENCODER_IDS
from .... import devices
from ....encoders.choice import are_intents
from ....encoders.encoding import ENCODING, TokenVectors, encode, encode_padded
from ....encoders.transformer import Transformer
from ....encoders.weights import TOKENS, Weights
from ...blueprint import Blueprint
from ...network import EncoderPredictor, Features, Network, Predictor
from .encoder_heads import CosineHead, EncodingSurvey, hidden_layer_head, starting_from

FROZEN_LAYERS_SHARE = 1 / 3
"""Fine-tuning leaves the embeddings and the lowest layers as they are, which saves time and costs no accuracy."""
HIDDEN_TOKENS_SHARE = 0.2
"""Of each training text, if the classes are intents. A tone can hang on one word, so there it would do harm."""


class FrozenEncoderNetwork(Network):
    """Trains only a head, on stored encodings. The encoder itself is first loaded for the export."""

    features = (ENCODING,)
    lookups = tables = ()
    pads = False

    def __init__(self, blueprint: Blueprint) -> None:
        assert blueprint.encoder
        self.stored, self.survey = blueprint.encoder.stored, EncodingSurvey(*blueprint.statistics["encodings"])
        self.model = hidden_layer_head(self.survey, blueprint.outputs, blueprint.recipe.dropout)

    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> tf.Tensor:
        return self.survey.standardize(tf.reshape(features[ENCODING].values, [-1, len(self.survey.mean)]))

    def logits(self, inputs: tf.Tensor, training: bool) -> tf.Tensor:
        return self.model(inputs, training=training)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        transformer = Transformer.frozen(self.stored.record.architecture, self.encoder_values())
        predictor = EncoderPredictor(lambda ids: encode(transformer, ids), self.logits_of)
        return predictor, [*transformer.weights.values(), *(weight.value for weight in self.model.weights)]

    def logits_of(self, encodings: tf.Tensor) -> tf.Tensor:
        """The head alone: [batch, width] to [batch, outputs]."""
        return self.logits(self.survey.standardize(encodings), training=False)

    @property
    def head_weights(self) -> list[keras.Variable]:
        return self.model.weights

    def encoder_values(self) -> Weights:
        return self.stored.weights()


class FineTunedNetwork(Network):
    """Trains the encoder's upper layers with the head, in bfloat16 where the device has it."""

    features = (ENCODER_IDS,)
    lookups = tables = ()
    pads = True

    def __init__(self, blueprint: Blueprint) -> None:
        assert blueprint.encoder
        gc.collect()  # frees any earlier network of this size, which Keras holds in cycles
        stored, self.token_table = blueprint.encoder.stored, blueprint.encoder.token_table
        self.architecture, self.survey = stored.record.architecture, EncodingSurvey(*blueprint.statistics["encodings"])
        self.has_intents = are_intents(blueprint.outputs, blueprint.multi_label)
        if self.has_intents:
            self.survey = self.survey.favouring_the_last_layer()
        self.model = keras.Model(name="encoder")
        self.model.head = self.head = CosineHead(self.survey, blueprint.outputs, blueprint.multi_label)
        self.trained_layers = range(int(self.architecture.layers * FROZEN_LAYERS_SHARE), self.architecture.layers)
        trained_prefixes = tuple(f"{layer}." for layer in self.trained_layers)
        self.encoder_weights = {
            name: self.model.add_weight(
                values.shape, starting_from(values), trainable=name.startswith(trained_prefixes), name=name
            )
            for name, values in stored.weights(lambda name: name != TOKENS).items()
        }

    def inputs(self, features: Features, seed: tf.Tensor | None = None) -> TokenVectors:
        tokens = TokenVectors.of(features[ENCODER_IDS], self.token_table)
        return tokens.with_hidden_tokens(HIDDEN_TOKENS_SHARE, seed) if self.has_intents and seed is not None else tokens

    def logits(self, inputs: TokenVectors, training: bool) -> tf.Tensor:
        transformer = self._transformer(devices.fastest_dtype(), self.token_table, self.trained_layers)
        return self.logits_of(encode_padded(transformer, inputs))

    def predict(self, features: Features) -> tf.Tensor:
        return self.logits_of(self.encode(features[ENCODER_IDS]))

    def encode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """Token ids [batch, None] to encodings [batch, width]."""
        return encode(self._transformer(devices.fastest_dtype(), self.token_table), ids)

    def for_export(self) -> tuple[Predictor, list[tf.Variable]]:
        table = tf.Variable(self.token_table, trainable=False)
        transformer = self._transformer(tf.float32, table)
        variables = [table, *(weight.value for weight in self.model.weights)]
        return EncoderPredictor(lambda ids: encode(transformer, ids), self.logits_of), variables

    def logits_of(self, encodings: tf.Tensor) -> tf.Tensor:
        """The head alone: [batch, width] to [batch, outputs]."""
        return self.head.logits(self.survey.standardize(encodings))

    @property
    def head_weights(self) -> list[keras.Variable]:
        return self.head.weights

    def encoder_values(self) -> Weights:
        values = {name: weight.numpy() for name, weight in self.encoder_weights.items()}
        return values | {TOKENS: self.token_table.numpy()}

    def activations(self, features: Features) -> dict[str, tf.Tensor]:
        return {}

    @property
    def state(self) -> list[keras.Variable]:
        return self.model.trainable_weights

    def _transformer(
        self, dtype: tf.DType, table: tf.Tensor | tf.Variable, trained: Container[int] = ()
    ) -> Transformer:
        weights = {name: weight.value for name, weight in self.encoder_weights.items()}
        return Transformer(self.architecture, weights | {TOKENS: table}, dtype, trained)
