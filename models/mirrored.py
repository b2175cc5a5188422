"""Reading a variable that MirroredStrategy has copied to each device."""

import tensorflow as tf


def gather_rows(table: tf.Variable, rows: tf.Tensor) -> tf.Tensor:
    """Rows [...] of a float32 variable. tf.gather would first copy all of a mirrored one."""
    return tf.raw_ops.ResourceGather(resource=table.handle, indices=rows, dtype=tf.float32)
