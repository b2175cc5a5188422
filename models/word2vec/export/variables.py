"""The export's tables: variables that are filled after its graph is traced, and sums of their rows."""

import tensorflow as tf


def later(shape: list[int | None], dtype: tf.DType = tf.float32) -> tf.Variable:
    """A variable that gets its values, and its length where `shape` has None, by `assign`."""
    return tf.Variable(tf.zeros([size or 0 for size in shape], dtype), trainable=False, shape=shape)


def sum_rows(table: tf.Tensor, rows: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """[count, dim]: for each group, the sum of its `rows` [n] of a table. `groups` [n] must be in order."""
    return tf.sparse.segment_sum(table, rows, groups, num_segments=count)
