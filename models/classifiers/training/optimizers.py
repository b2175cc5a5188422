"""Optimisers on TensorFlow's fused kernels. Keras's own update a whole embedding table at every step."""

from collections.abc import Sequence
from typing import TypeAlias

import keras
import tensorflow as tf

from ....config.sections.classifier import Optimizer as Name
from ..networks.layers import read_rows

SLOTS = {"adam": [0.0, 0.0], "rmsprop": [0.0, 0.0], "adagrad": [0.1], "adadelta": [0.0, 0.0], "sgd": []}
"""What each optimiser's running sums start at."""
EPSILON = 1e-7
Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices


class Optimizer:
    """Make it in the strategy's scope, and call `apply` outside `strategy.run`, with each replica's gradients."""

    def __init__(self, name: Name, weights: Sequence[keras.Variable], strategy: tf.distribute.Strategy) -> None:
        self.name, self.weights, self.strategy = name, weights, strategy
        self.slots = [[tf.Variable(tf.fill(w.shape, start), trainable=False) for start in SLOTS[name]] for w in weights]

    def apply(self, gradients: Sequence[Gradient], rate: tf.Tensor, step: tf.Tensor) -> None:
        """`step` counts from 1."""
        extended, variables = self.strategy.extended, [weight.value for weight in self.weights]
        if self.strategy.num_replicas_in_sync > 1:
            gradients = extended.batch_reduce_to("SUM", list(zip(gradients, variables, strict=True)))
        for weight, gradient, slots in zip(self.weights, gradients, self.slots, strict=True):
            extended.update(weight.value, self._update, (gradient, rate, step, *slots))
            if weight.constraint:
                extended.update(weight.value, lambda own, limit=weight.constraint: own.assign(limit(own)))

    def _update(
        self, weight: tf.Variable, gradient: Gradient, rate: tf.Tensor, step: tf.Tensor, *slots: tf.Variable
    ) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            self._kernel("Resource", weight, slots, rate, step, grad=gradient)
        elif self.name == "sgd":
            weight.scatter_add(tf.IndexedSlices(gradient.values * -rate, gradient.indices))
        else:
            rows, place = tf.unique(gradient.indices)
            summed = tf.math.unsorted_segment_sum(gradient.values, place, tf.size(rows))
            if self.name == "adam":
                _adam_on_rows(weight, *slots, rows=rows, gradient=summed, rate=rate, step=step)
            else:
                self._kernel("ResourceSparse", weight, slots, rate, step, grad=summed, indices=rows)

    def _kernel(
        self,
        kind: str,
        weight: tf.Variable,
        slots: Sequence[tf.Variable],
        rate: tf.Tensor,
        step: tf.Tensor,
        **given: tf.Tensor,
    ) -> None:
        sums = [slot.handle for slot in slots]
        match self.name:
            case "sgd":
                weight.assign_sub(rate * given["grad"])
                return
            case "adam":
                powers = {"beta1_power": 0.9**step, "beta2_power": 0.999**step}
                op, own = "Adam", {"m": sums[0], "v": sums[1], "beta1": 0.9, "beta2": 0.999, **powers}
            case "rmsprop":
                op, own = "RMSProp", {"ms": sums[0], "mom": sums[1], "rho": 0.9, "momentum": 0.0}
            case "adagrad":
                op, own = "AdagradV2", {"accum": sums[0]}
            case "adadelta":
                op, own = "Adadelta", {"accum": sums[0], "accum_update": sums[1], "rho": 0.95}
        getattr(tf.raw_ops, f"{kind}Apply{op}")(var=weight.handle, lr=rate, epsilon=EPSILON, **own, **given)


def _adam_on_rows(
    weight: tf.Variable, *sums: tf.Variable, rows: tf.Tensor, gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
) -> None:
    """Lazy Adam: a row's moments move only in the steps that use it."""
    mean = 0.9 * read_rows(sums[0], rows) + 0.1 * gradient
    square = 0.999 * read_rows(sums[1], rows) + 0.001 * tf.square(gradient)
    corrected = rate * tf.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    tf.raw_ops.ResourceScatterUpdate(resource=sums[0].handle, indices=rows, updates=mean)
    tf.raw_ops.ResourceScatterUpdate(resource=sums[1].handle, indices=rows, updates=square)
    weight.scatter_sub(tf.IndexedSlices(corrected * mean / (tf.sqrt(square) + EPSILON), rows))
