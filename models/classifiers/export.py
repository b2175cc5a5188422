"""The last stage, a classifier's SavedModel: raw texts through the Transform graph and the networks to named scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import tensorflow as tf

from ...transforms.feature_graph import FeatureGraph
from ...transforms.text_batch import cut_long_texts
from ..bounded import classifier_answer_bytes, in_bounded_slices
from ..warmup import write_warmup
from .network import Predictor
from .scoring import ScoreGraph
from .selection.calibration import Calibration
from .task import Task

NO_CONTENT = r"[\p{P}\p{Z}\p{C}\p{M}\p{Sm}\p{Sk}\p{Sc}\x{FFFD}]*"
"""A text of nothing but punctuation, signs and spaces. An emoji counts as content."""


class Exportable(Protocol):
    """A Network, or a shrunken one."""

    @property
    def lookups(self) -> Sequence[object]: ...

    def for_export(self) -> tuple[Predictor, Sequence[object]]: ...


def write_export(
    networks: Sequence[Exportable], calibration: Calibration, task: Task, features_of: FeatureGraph, folder: Path
) -> None:
    """Write the SavedModel of networks that `NetworkBuilder.load` has restored, in the order of their blend."""
    predictors, variables = zip(*(network.for_export() for network in networks), strict=True)
    graph, cascade = ScoreGraph(predictors, calibration, task), calibration.cascade
    texts_spec = tf.TensorSpec([None], tf.string, "text")

    @tf.function(input_signature=[texts_spec, tf.TensorSpec([])], autograph=False)
    def scores_at_cut(text: tf.Tensor, cut: tf.Tensor) -> tf.Tensor:
        return graph.scores(features_of(text), cut)

    @tf.function(input_signature=[texts_spec], autograph=False)
    def inspect(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return graph.inspect(features_of(text))

    def answer(text: tf.Tensor) -> dict[str, tf.Tensor]:
        """The `scores` [batch, labels] and, for a model that abstains, `accepted` [batch]."""
        if calibration.rejects_unfit:
            inspected = inspect(text)
            scores, fits = inspected["scores"], inspected["fit"]
        else:
            scores, fits = scores_at_cut(text, cascade.cut if cascade else 0.0), None
        accepted = {"accepted": _accepted(text, scores, fits, calibration)} if calibration.abstains else {}
        return {"scores": scores, **accepted}

    @tf.function(input_signature=[texts_spec], autograph=False)
    def predict(text: tf.Tensor) -> dict[str, tf.Tensor]:
        answers = in_bounded_slices(answer, text, classifier_answer_bytes(task.labels))
        scores = answers["scores"]
        outputs = {
            "label": tf.gather(task.labels, tf.argmax(scores, axis=1)),
            "confidence": tf.reduce_max(scores, axis=1),
            "classes": tf.tile([task.labels], [tf.shape(scores)[0], 1]),  # so that a refused call builds none
            **answers,
        }
        if calibration.label_thresholds is not None:
            outputs["chosen"] = scores >= calibration.label_thresholds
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
    root.inspect = inspect  # for `suggest`, `monitor` and the teacher. It is no signature, so no server offers it
    if cascade:
        root.scores_at_cut = scores_at_cut  # for `explain`, which must hold all its variants of a text to one stage
    tf.saved_model.save(root, str(folder), {"serving_default": predict, "classify": classify})
    write_warmup(folder, classify=True)


def _accepted(texts: tf.Tensor, scores: tf.Tensor, fits: tf.Tensor | None, calibration: Calibration) -> tf.Tensor:
    """bool [batch]: whether each text has content, is answered with enough confidence, and fits a class."""
    accepted = ~tf.strings.regex_full_match(cut_long_texts(texts), NO_CONTENT)
    if calibration.accept_from is not None:
        accepted &= tf.reduce_max(scores, axis=1) >= calibration.accept_from
    if fits is not None and calibration.fit_levels:
        accepted &= fits >= calibration.fit_levels.least
    return accepted
