"""A network's training steps, compiled into one loop that runs under the strategy without waiting for Python."""

from collections.abc import Iterator

import tensorflow as tf

from ..network import Network
from ..networks.entry import Recipe
from ..task import Task
from .input import Batch
from .optimizers import NetworkOptimizer


class TrainingSteps:
    """Owns a network's optimiser, and `run`, the compiled function that takes any number of steps."""

    def __init__(
        self,
        network: Network,
        task: Task,
        recipe: Recipe,
        strategy: tf.distribute.Strategy,
        total_steps: int,
        mean_row_weight: float,
    ) -> None:
        self.network, self.task, self.recipe, self.strategy = network, task, recipe, strategy
        # Dividing by a full batch's weight keeps a short batch, and each replica's part, in proportion.
        self._batch_weight = recipe.batch_size * mean_row_weight
        with strategy.scope():
            self.optimizer = NetworkOptimizer(recipe, total_steps, network.model.trainable_weights, network.tables)
        self.run = tf.function(self._run, autograph=False)

    def _run(self, batches: Iterator[Batch], start: tf.Tensor, stop: tf.Tensor, sums: tf.Tensor) -> tf.Tensor:
        """Take the steps from `start` to `stop`. Add the rows' losses and right answers to `sums`, float64 [2]."""
        replica_step = tf.autograph.experimental.do_not_convert(self._replica_step)

        def take_step(steps_done: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            replica_sums = self.strategy.run(replica_step, (next(batches), steps_done))
            return steps_done + 1, sums + tf.cast(self.strategy.reduce("SUM", replica_sums, axis=None), tf.float64)

        _, sums = tf.while_loop(lambda done, _: done < stop, take_step, (start, sums), parallel_iterations=1)
        return sums

    def _replica_step(self, batch: Batch, steps_done: tf.Tensor) -> tf.Tensor:
        """Train on one replica's rows. Returns the sums of their losses and of their right answers: [2]."""
        variables = [weight.value for weight in self.optimizer.weights]
        with tf.GradientTape() as tape:
            tape.watch(variables)
            logits = self.task.per_label(self.network.logits(batch.inputs, training=True))  # [rows, labels]
            losses = self.task.losses(logits, self._smoothed(batch.targets), self.recipe.hinge)  # [rows]
            penalties = sum(self.network.model.losses) / self.strategy.num_replicas_in_sync
            objective = tf.reduce_sum(losses * batch.weights) / self._batch_weight + penalties
        self.optimizer.apply(tape.gradient(objective, variables, unconnected_gradients="zero"), steps_done)

        right = tf.gather(batch.targets, tf.argmax(logits, axis=1), batch_dims=1)  # [rows]
        return tf.reduce_sum(tf.stack([losses, right]) * batch.is_real, axis=1)

    def _smoothed(self, targets: tf.Tensor) -> tf.Tensor:
        share = 0 if self.task.multi_label else self.recipe.smoothing
        return targets * (1 - share) + share / len(self.task.labels) if share else targets
