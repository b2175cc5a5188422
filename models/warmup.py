"""Requests that TF Serving replays before it marks a version ready."""

from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from ..formats.records.manifest import EXTRA, MADE_UP_TEXTS


def write_warmup(export: Path, classify: bool = False) -> None:
    """Add made-up requests to an export, and with `classify` one for that signature too."""
    records = []
    for texts in (MADE_UP_TEXTS[:1], MADE_UP_TEXTS):
        record = prediction_log_pb2.PredictionLog()
        record.predict_log.request.model_spec.signature_name = "serving_default"
        record.predict_log.request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
        records.append(record)
    if classify:
        record = prediction_log_pb2.PredictionLog()
        record.classify_log.request.model_spec.signature_name = "classify"
        example = record.classify_log.request.input.example_list.examples.add()
        example.features.feature["text"].bytes_list.value.append(MADE_UP_TEXTS[0].encode())
        records.append(record)
    (export / EXTRA).mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(export / EXTRA / "tf_serving_warmup_requests")) as writer:
        for record in records:
            writer.write(record.SerializeToString(deterministic=True))
