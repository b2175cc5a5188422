"""The classifier's SavedModel: raw texts through the Transform graph and the networks to named scores."""

from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from ..warmup import write_warmup
from .selection.ensemble import Ensemble
from .task import Task

Transform = Callable[[dict[str, tf.Tensor]], dict[str, tf.Tensor | tf.RaggedTensor]]


def write_export(ensemble: Ensemble, task: Task, transform: Transform, folder: Path) -> None:
    predictors, variables = zip(*(network.for_export() for network in ensemble.networks), strict=True)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)
    def predict(text: tf.Tensor) -> dict[str, tf.Tensor]:
        features = {name: _without_padding(ids) for name, ids in transform({"text": text}).items()}
        weighted = zip(ensemble.blend.weights, predictors, strict=True)
        logits = task.per_label(tf.add_n([weight * predictor(features) for weight, predictor in weighted]))
        scores = tf.sigmoid(logits + ensemble.blend.bias) if task.multi_label else tf.nn.softmax(logits)
        outputs = {
            "label": tf.gather(task.labels, tf.argmax(scores, 1)),
            "confidence": tf.reduce_max(scores, 1),
            "scores": scores,
            "classes": tf.tile([task.labels], [tf.size(text), 1]),
        }
        if ensemble.thresholds is not None:
            outputs["chosen"] = scores >= ensemble.thresholds
        if ensemble.accept_from is not None:
            outputs["accepted"] = outputs["confidence"] >= ensemble.accept_from
        return outputs

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "inputs")], autograph=False)
    def classify(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = predict(tf.io.parse_example(inputs, {"text": tf.io.FixedLenFeature([], tf.string)})["text"])
        return {name: outputs[name] for name in ("classes", "scores")}

    root = tf.Module()
    root.transform = transform
    root.tables = [table for network in ensemble.networks for table in network.tables]
    root.weights = [variable for own in variables for variable in own]
    tf.saved_model.save(root, str(folder), {"serving_default": predict, "classify": classify})
    write_warmup(folder, classify=True)


def _without_padding(ids: tf.Tensor | tf.RaggedTensor) -> tf.RaggedTensor:
    if isinstance(ids, tf.RaggedTensor):
        return ids
    splits = tf.pad(tf.cumsum(tf.math.count_nonzero(ids, 1)), [[1, 0]])
    return tf.RaggedTensor.from_row_splits(tf.gather_nd(ids, tf.where(ids > 0)), splits, validate=False)
