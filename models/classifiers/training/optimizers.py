"""One update of a whole network: the learning rate's schedule, clipping, and an optimiser for each kind of weight."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import keras
import tensorflow as tf

from ...mirrored import summed_over_replicas
from ..networks.entry import Recipe
from .row_optimizer import RowOptimizer, summed_by_row

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices


class WarmupAndDecay(keras.optimizers.schedules.LearningRateSchedule):
    """Rises in a line to the recipe's learning rate. Then it stays there, or with `decay` falls in a line to zero."""

    def __init__(self, recipe: Recipe, total_steps: int) -> None:
        self.peak, self.decay, self.total_steps = recipe.learning_rate, recipe.decay, total_steps
        self.warmup_steps = int(recipe.warmup * total_steps)

    def __call__(self, steps_done: tf.Tensor) -> tf.Tensor:
        done, share = tf.cast(steps_done, tf.float32), 1.0
        if self.warmup_steps:
            share = tf.minimum(share, (done + 1) / self.warmup_steps)
        if self.decay:
            share = tf.minimum(share, (self.total_steps - done) / (self.total_steps - self.warmup_steps))
        return tf.convert_to_tensor(self.peak * share)


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, with one op for each weight in place of a dozen. That matters with an encoder's millions."""

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        place, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[place].handle,
            v=self._velocities[place].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


class NetworkOptimizer:
    """Gives dense weights to Keras's optimiser, and embedding tables to ours. Make it in the strategy's scope."""

    def __init__(
        self, recipe: Recipe, total_steps: int, trainable: Sequence[keras.Variable], tables: Sequence[keras.Variable]
    ) -> None:
        table_ids = set(map(id, tables))
        self._dense_weights = [weight for weight in trainable if id(weight) not in table_ids]
        self._tables = [weight for weight in trainable if id(weight) in table_ids]
        self.weights = [*self._dense_weights, *self._tables]
        """In the order in which `apply` takes their gradients."""

        self._schedule, self._clip_norm = WarmupAndDecay(recipe, total_steps), recipe.clip_norm
        self._rows = RowOptimizer(recipe.optimizer, recipe.weight_decay, self._tables)
        # Keras's AdamW is its Adam with a weight decay, which it insists on.
        kind = FusedAdam if recipe.optimizer in ("adam", "adamw") else type(keras.optimizers.get(recipe.optimizer))
        self._dense = kind(learning_rate=self._schedule, weight_decay=recipe.weight_decay or None)
        self._dense.exclude_from_weight_decay([weight for weight in self._dense_weights if len(weight.shape) < 2])
        self._dense._all_reduce_sum_gradients = _with_summed_gradients
        self._dense.build(self._dense_weights)

    @property
    def state(self) -> list[keras.Variable | tf.Variable]:
        """The running averages and counters that a checkpoint must hold."""
        return [*self._dense.variables, *(slot for slots in self._rows.slots for slot in slots)]

    def apply(self, gradients: Sequence[Gradient], steps_done: tf.Tensor) -> None:
        """Update the weights by the sum of the replicas' gradients. Each replica calls it, with its own."""
        dense = [tf.convert_to_tensor(gradient) for gradient in gradients[: len(self._dense_weights)]]
        by_row = [_as_rows(gradient) for gradient in gradients[len(self._dense_weights) :]]
        if self._clip_norm:
            factor = self._clip_norm / tf.maximum(_global_norm([*dense, *by_row]), self._clip_norm)
            dense = [gradient * factor for gradient in dense]
            by_row = [tf.IndexedSlices(rows.values * factor, rows.indices, rows.dense_shape) for rows in by_row]
        self._dense.apply(dense, self._dense_weights)
        self._rows.apply(by_row, self._schedule(steps_done), tf.cast(steps_done + 1, tf.float32))


def _with_summed_gradients(pairs: Iterable[tuple[tf.Tensor, tf.Variable]]) -> list[tuple[tf.Tensor, tf.Variable]]:
    """Takes the place of Keras's own sum of the replicas' gradients, which would keep each training in memory."""
    pairs = list(pairs)
    sums = summed_over_replicas([gradient for gradient, _ in pairs])
    return [(total, weight) for total, (_, weight) in zip(sums, pairs, strict=True)]


def _as_rows(gradient: Gradient) -> tf.IndexedSlices:
    """A table's gradient by rows. It comes whole where a model also uses all of the table, as a penalty does."""
    if isinstance(gradient, tf.IndexedSlices):
        return gradient
    return tf.IndexedSlices(gradient, tf.range(tf.shape(gradient)[0]), tf.shape(gradient))


def _global_norm(gradients: list[Gradient]) -> tf.Tensor:
    """The L2 norm of the whole batch's gradient. Keras would clip each replica's part, and leave out the tables."""
    sums = summed_over_replicas(gradients)
    return tf.linalg.global_norm([summed_by_row(own) if isinstance(own, tf.IndexedSlices) else own for own in sums])
