"""A finished Transform graph, as a function from raw texts to the features that are stored and that networks read."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import tensorflow as tf
import tensorflow_transform as tft

TEXTS_SPEC = tf.TensorSpec([None], tf.string)
WORDS_PER_CALL = 4096

FeatureFunction = Callable[[tf.Tensor], Mapping[str, tf.RaggedTensor]]
"""Texts [batch] to features, each [batch, None]."""


class FeatureGraph:
    """Loads a Transform's graph. Call it inside a tf.function, on raw texts."""

    def __init__(self, transform_graph: str, pad_ids: Mapping[str, int]) -> None:
        """Load the graph in a folder. `pad_ids` has an entry for each feature that it pads."""
        self._layer = tft.TFTransformOutput(transform_graph).transform_features_layer()
        self._pad_ids = pad_ids

    def __call__(self, texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
        """Texts [batch] to features [batch, None], without their padding."""
        features = self._padded(texts)
        return features | {name: _without_padding(features[name], pad_id) for name, pad_id in self._pad_ids.items()}

    def word_ids(self, words: Sequence[str]) -> np.ndarray:
        """The word tokeniser's id of each word, or 0 for one that it would split."""
        first_two = tf.function(lambda texts: self._padded(texts)["word"][:, :2], [TEXTS_SPEC], autograph=False)
        starts = range(0, len(words) + 1, WORDS_PER_CALL)
        ids = np.concatenate([first_two(tf.constant(words[at : at + WORDS_PER_CALL], tf.string)) for at in starts])
        has_second_token = ids[:, 1:].any(axis=1)
        return np.where(has_second_token, 0, ids[:, 0])

    @property
    def resources(self) -> list[object]:
        """The tables and files that an export must hold. Given the whole layer, Keras would save more traces of it."""
        parts = tf.train.TrackableView(self._layer).descendants()
        return [
            part
            for part in parts
            if isinstance(part, tf.saved_model.experimental.TrackableResource | tf.saved_model.Asset)
        ]

    @tf.autograph.experimental.do_not_convert  # rewriting the layer's Python would take half a second, to no end
    def _padded(self, texts: tf.Tensor) -> dict[str, tf.Tensor | tf.RaggedTensor]:
        return self._layer({"text": texts})


class FeatureMaker:
    """Puts a Transform's features in the place of rows' texts. Several threads may call it at once."""

    def __init__(self, transform_graph: str, pad_ids: Mapping[str, int]) -> None:
        self._graph = FeatureGraph(transform_graph, pad_ids)  # owns the tables that the function reads
        self._features_of = tf.function(self._graph.__call__, autograph=False).get_concrete_function(TEXTS_SPEC)
        self._wide = list(pad_ids)

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return with_features(batch, self._features_of, self._wide)


def with_features(batch: pa.RecordBatch, features_of: FeatureFunction, wide: Sequence[str] = ()) -> pa.RecordBatch:
    """The rows with a list column for each feature in place of their text. Only the `wide` ones need 64 bits."""
    texts = tf.constant(batch["text"].cast(pa.binary()).to_numpy(zero_copy_only=False), tf.string)
    with tf.device("/cpu:0"):  # a GPU has no string ops, so it would only add copies between the others
        features = features_of(texts)
    for name, ids in features.items():
        values = ids.values.numpy().astype(np.int64 if name in wide else np.int32, copy=False)
        batch = batch.append_column(name, pa.ListArray.from_arrays(ids.row_splits.numpy(), values))
    return batch.drop_columns(["text"])


def _without_padding(ids: tf.Tensor, pad_id: int) -> tf.RaggedTensor:
    """[batch, max_length] to [batch, None]."""
    is_token = ids != pad_id
    splits = tf.pad(tf.cumsum(tf.math.count_nonzero(is_token, axis=1)), [[1, 0]])
    return tf.RaggedTensor.from_row_splits(tf.gather_nd(ids, tf.where(is_token)), splits, validate=False)
