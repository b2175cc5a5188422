"""A training's curves, graph and histograms, for TensorBoard."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from .checkpoint import Epoch
from .rows import Rows, as_lists
from .steps import Steps, ragged

SAMPLE_VALUES, SAMPLE_ROWS, SAMPLE_TOKENS = 4096, 16, 16


class Board:
    def __init__(self, folder: Path, steps: Steps, rows: Rows) -> None:
        self.writer, network = tf.summary.create_file_writer(str(folder)), steps.network
        pool = next(rows.first(SAMPLE_ROWS).pools(network.features))
        self.network, self.sample = network, ragged({name: as_lists(pool[name]) for name in network.features})
        if network.pads:
            self.sample = {name: ids[:, :SAMPLE_TOKENS] for name, ids in self.sample.items()}
        self.weights = self._weights()
        with self.writer.as_default():
            tf.summary.graph(steps.train.get_concrete_function().graph)

    def record(self, number: int, epoch: Epoch) -> None:
        weights = self._weights()
        groups = {
            "weights": weights,
            "updates": {name: values - self.weights[name] for name, values in weights.items()},
            "activations": {name: _thin(out.numpy()) for name, out in self.network.activations(self.sample).items()},
        }
        self.weights = weights
        with self.writer.as_default(number):
            for name, value in epoch.model_dump(exclude_none=True).items():
                tf.summary.scalar(name, value)
            for group, tensors in groups.items():
                for name, values in tensors.items():
                    summary = tf.raw_ops.HistogramSummary(tag=f"{group}/{name}", values=values)  # one op, not dozens
                    tf.summary.experimental.write_raw_pb(summary)
        self.writer.flush()

    def _weights(self) -> dict[str, np.ndarray]:
        return {weight.path: _thin(weight.numpy()) for weight in self.network.model.trainable_weights}


def _thin(values: np.ndarray) -> np.ndarray:
    return values.ravel()[:: values.size // SAMPLE_VALUES | 1].copy()
