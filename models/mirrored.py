"""Reading and summing what MirroredStrategy has on each device."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def gather_rows(table: tf.Variable, rows: tf.Tensor) -> tf.Tensor:
    """Rows [...] of a float32 variable. tf.gather would first copy all of a mirrored one."""
    return tf.raw_ops.ResourceGather(resource=table.handle, indices=rows, dtype=tf.float32)


def summed_over_replicas(values: Sequence[Any]) -> list[Any]:
    """In a replica: each tensor or IndexedSlices, summed with those of the other replicas.

    TensorFlow's `all_reduce` also registers a gradient for the sum, which keeps the graph and its weights for ever.
    """
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1 or not values:
        return list(values)

    def add_up(strategy: tf.distribute.Strategy, *parts: Any) -> list[Any]:
        return strategy.extended.batch_reduce_to("SUM", [(part, part) for part in parts])

    return list(context.merge_call(add_up, tuple(values)))
