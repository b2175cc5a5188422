"""One network's training step and prediction, compiled for a strategy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from ..blueprint import Recipe
from ..networks.network import Features, Network
from ..task import Task
from .optimizers import Optimizer
from .rows import Batch, Rows, as_lists, cut

LISTS = (tf.TensorSpec([None], tf.int64), tf.TensorSpec([None], tf.int64))
SCALAR = tf.TensorSpec([], tf.float32)
PREDICT_ROWS = 1024


def ragged(columns: Mapping[str, Any]) -> Features:
    return {name: tf.RaggedTensor.from_row_splits(*lists, validate=False) for name, lists in columns.items()}


class Steps:
    def __init__(
        self, network: Network, task: Task, recipe: Recipe, strategy: tf.distribute.Strategy, mean_weight: float
    ) -> None:
        self.network, self.task, self.recipe, self.strategy = network, task, recipe, strategy
        # Dividing by the full batch's weight keeps a short batch, and each replica's part, in proportion.
        self.batch_weight = recipe.batch_size * mean_weight
        with strategy.scope():
            self.optimizer = Optimizer(recipe.optimizer, network.model.trainable_weights, strategy)
        features = dict.fromkeys(network.features, LISTS)
        batch = {**features, "labels": LISTS, "weight": tf.TensorSpec([None], tf.float32)}
        self.train = tf.function(self._train, [batch, SCALAR, SCALAR], autograph=False)
        self._predict = tf.function(
            lambda part: task.per_label(network.predict(ragged(part))), [features], autograph=False
        )

    def predict(self, rows: Rows) -> np.ndarray:
        """Logits [rows, labels]."""
        logits = []
        for pool in rows.pools(self.network.features):
            columns = {name: as_lists(pool[name]) for name in self.network.features}
            logits += [self._predict(cut(columns, at, at + PREDICT_ROWS)) for at in range(0, len(pool), PREDICT_ROWS)]
        return np.concatenate(logits)

    def _train(self, batch: Batch, rate: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        """Returns the sums of the rows' losses and of their right answers."""
        gradients, sums = self.strategy.run(tf.autograph.experimental.do_not_convert(self._replica), (batch,))
        self.optimizer.apply(gradients, rate, step)
        return tf.add_n(self.strategy.experimental_local_results(sums))

    def _replica(self, batch: Batch) -> tuple[list[tf.Tensor], tf.Tensor]:
        model, replicas = self.network.model, self.strategy.num_replicas_in_sync
        weight: tf.Tensor = batch["weight"]
        features, real = ragged({name: batch[name] for name in batch if name != "weight"}), 1.0
        if replicas > 1:  # a replica past the end of a short batch repeats a row, at no weight
            share = -(-tf.size(weight) // replicas)
            own = tf.distribute.get_replica_context().replica_id_in_sync_group * share + tf.range(share)
            real, own = tf.cast(own < tf.size(weight), tf.float32), own % tf.size(weight)
            features, weight = (
                {name: tf.gather(ids, own) for name, ids in features.items()},
                tf.gather(weight, own) * real,
            )
        marked = features["labels"].to_tensor(-1)[:, :, None] == tf.range(len(self.task.labels), dtype=tf.int64)
        truth = tf.cast(tf.reduce_any(marked, 1), tf.float32)

        variables = [weight.value for weight in model.trainable_weights]
        with tf.GradientTape() as tape:
            tape.watch(variables)
            logits = self.task.per_label(self.network.logits(features, training=True))
            losses = self.task.losses(logits, truth, self.recipe.hinge)
            objective = tf.reduce_sum(losses * weight) / self.batch_weight + sum(model.losses) / replicas
        gradients = tape.gradient(objective, variables, unconnected_gradients="zero")
        right = tf.gather(truth, tf.argmax(logits, 1), batch_dims=1)
        return gradients, tf.stack([tf.reduce_sum(losses * real), tf.reduce_sum(right * real)])
