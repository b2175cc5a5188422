"""Scores in TFMA's files, which `tfma.load_eval_result` and its notebook viewers open."""

from collections.abc import Mapping

import tensorflow as tf
from google.protobuf import json_format
from tensorflow_model_analysis.proto import config_pb2, metrics_for_slice_pb2
from tensorflow_model_analysis.version import VERSION
from tfx.utils import io_utils

Slice = tuple[str, str] | None
"""A column and its value, or None for all rows."""


def write_metrics(folder: str, metrics: Mapping[Slice, Mapping[str, float]]) -> None:
    """Write each slice's scores, and the configuration without which TFMA would not open them."""
    with tf.io.TFRecordWriter(f"{folder}/metrics.tfrecord") as writer:
        for where, scores in metrics.items():
            record = metrics_for_slice_pb2.MetricsForSlice()
            record.slice_key.SetInParent()
            if where:
                record.slice_key.single_slice_keys.add(column=where[0], bytes_value=where[1].encode())
            for name, score in scores.items():
                entry = record.metric_keys_and_values.add()
                entry.key.name, entry.value.double_value.value = name, score
            writer.write(record.SerializeToString())
    run = config_pb2.EvalRun(version=VERSION, model_locations={"": ""})
    run.eval_config.model_specs.add(model_type="tf_generic", label_key="label")
    run.eval_config.slicing_specs.add()
    for column in sorted({where[0] for where in metrics if where}):
        run.eval_config.slicing_specs.add(feature_keys=[column])
    io_utils.write_string_file(f"{folder}/eval_config.json", json_format.MessageToJson(run))
