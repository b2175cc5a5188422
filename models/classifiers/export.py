"""The last stage, a classifier's SavedModel: raw texts through the Transform graph and the networks to named scores."""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from ...transforms.feature_graph import FeatureGraph
from ..warmup import write_warmup
from .network import Network
from .selection.calibration import Calibration
from .task import Task


def write_export(
    networks: Sequence[Network], calibration: Calibration, task: Task, features_of: FeatureGraph, folder: Path
) -> None:
    """Write the SavedModel of networks that `NetworkBuilder.load` has restored, in the order of their blend."""
    predictors, variables = zip(*(network.for_export() for network in networks), strict=True)
    blend = calibration.blend

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)
    def predict(text: tf.Tensor) -> dict[str, tf.Tensor]:
        features = features_of(text)
        weighted = [weight * predictor(features) for weight, predictor in zip(blend.weights, predictors, strict=True)]
        logits = task.per_label(tf.add_n(weighted))  # [batch, labels]
        scores = tf.sigmoid(logits + blend.bias) if task.multi_label else tf.nn.softmax(logits)
        outputs = {
            "label": tf.gather(task.labels, tf.argmax(scores, axis=1)),
            "confidence": tf.reduce_max(scores, axis=1),
            "scores": scores,
            "classes": tf.tile([task.labels], [tf.size(text), 1]),
        }
        if calibration.label_thresholds is not None:
            outputs["chosen"] = scores >= calibration.label_thresholds
        if calibration.accept_from is not None:
            outputs["accepted"] = outputs["confidence"] >= calibration.accept_from
        return outputs

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "inputs")], autograph=False)
    def classify(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        """TF Serving's Classify API, which sends serialised tf.Examples."""
        outputs = predict(tf.io.parse_example(inputs, {"text": tf.io.FixedLenFeature([], tf.string)})["text"])
        return {name: outputs[name] for name in ("classes", "scores")}

    root = tf.Module()  # a SavedModel holds what hangs from its root
    root.transform = features_of.resources
    root.lookups = [lookup for network in networks for lookup in network.lookups]
    root.weights = [variable for own in variables for variable in own]
    tf.saved_model.save(root, str(folder), {"serving_default": predict, "classify": classify})
    write_warmup(folder, classify=True)
