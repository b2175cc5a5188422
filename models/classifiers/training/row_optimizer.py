"""The optimisers for embedding tables. Keras's own would update every row of a table at every step.

They are lazy: a row's running averages, and its weight decay, move only in the steps that use it. Otherwise each rule
is Keras's, with its default constants.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from ....config.sections.classifier import Optimizer
from ...mirrored import gather_rows

EPSILON = 1e-7

Update = tuple[tf.Tensor, list[tf.Tensor]]
"""The direction to descend in, and the new value of each slot. All are [rows, width]."""


def _sgd(gradient: tf.Tensor, step: tf.Tensor) -> Update:
    return gradient, []


def _adam(gradient: tf.Tensor, step: tf.Tensor, mean: tf.Tensor, square: tf.Tensor) -> Update:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * tf.square(gradient)
    bias_correction = tf.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    return bias_correction * mean / (tf.sqrt(square) + EPSILON), [mean, square]


def _rmsprop(gradient: tf.Tensor, step: tf.Tensor, square: tf.Tensor) -> Update:
    square = 0.9 * square + 0.1 * tf.square(gradient)
    return gradient * tf.math.rsqrt(square + EPSILON), [square]


def _adagrad(gradient: tf.Tensor, step: tf.Tensor, total: tf.Tensor) -> Update:
    total += tf.square(gradient)
    return gradient * tf.math.rsqrt(total + EPSILON), [total]


def _adadelta(gradient: tf.Tensor, step: tf.Tensor, square: tf.Tensor, change_square: tf.Tensor) -> Update:
    square = 0.95 * square + 0.05 * tf.square(gradient)
    change = gradient * tf.sqrt(change_square + EPSILON) * tf.math.rsqrt(square + EPSILON)
    return change, [square, 0.95 * change_square + 0.05 * tf.square(change)]


class _Rule(NamedTuple):
    update: Callable[..., Update]
    initial_slots: Sequence[float]


RULES: dict[Optimizer, _Rule] = {
    "sgd": _Rule(_sgd, []),
    "adam": _Rule(_adam, [0.0, 0.0]),
    "adamw": _Rule(_adam, [0.0, 0.0]),
    "rmsprop": _Rule(_rmsprop, [0.0]),
    "adagrad": _Rule(_adagrad, [0.1]),
    "adadelta": _Rule(_adadelta, [0.0, 0.0]),
}


def summed_by_row(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    """The same gradient with each row named once."""
    rows, places = tf.unique(gradient.indices)
    return tf.IndexedSlices(tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows)), rows)


class RowOptimizer:
    """Updates the rows that a batch has used. Make it in the strategy's scope."""

    def __init__(self, name: Optimizer, weight_decay: float, tables: Sequence[keras.Variable]) -> None:
        self.rule, self.weight_decay, self.tables = RULES[name], weight_decay, tables
        self.slots = [
            [tf.Variable(tf.fill(table.shape, initial), trainable=False) for initial in self.rule.initial_slots]
            for table in tables
        ]

    def apply(self, gradients: Sequence[tf.IndexedSlices], rate: tf.Tensor, step: tf.Tensor) -> None:
        """Take step number `step`, counted from 1. Each replica calls it, with the gradients of its own rows."""
        if self.tables:
            tf.distribute.get_replica_context().merge_call(self._apply_sums, (gradients, rate, step))

    def _apply_sums(
        self, strategy: tf.distribute.Strategy, gradients: Sequence[tf.IndexedSlices], rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        variables = [table.value for table in self.tables]
        if strategy.num_replicas_in_sync > 1:
            gradients = strategy.extended.batch_reduce_to("SUM", list(zip(gradients, variables, strict=True)))
        rate, step = (strategy.experimental_local_results(same_everywhere)[0] for same_everywhere in (rate, step))
        for table, gradient, slots in zip(self.tables, gradients, self.slots, strict=True):
            strategy.extended.update(table.value, self._update, (gradient, rate, step, *slots))
            if table.constraint:
                table.assign(table.constraint(table))

    def _update(
        self, table: tf.Variable, gradient: tf.IndexedSlices, rate: tf.Tensor, step: tf.Tensor, *slots: tf.Variable
    ) -> None:
        """Update one device's copy of a table."""
        if slots or self.weight_decay:  # plain SGD can add a row's gradients one by one, which is quicker
            gradient = summed_by_row(gradient)
        rows = gradient.indices
        direction, new_slots = self.rule.update(gradient.values, step, *(gather_rows(slot, rows) for slot in slots))
        if self.weight_decay:
            direction += self.weight_decay * gather_rows(table, rows)
        for slot, values in zip(slots, new_slots, strict=True):
            tf.raw_ops.ResourceScatterUpdate(resource=slot.handle, indices=rows, updates=values)
        tf.raw_ops.ResourceScatterSub(resource=table.handle, indices=rows, updates=rate * direction)
