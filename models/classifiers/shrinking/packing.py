"""Numbers that are compressed on disk, and that an export unpacks once, as it is loaded.

A request then meets plain float32 weights and hash tables, as it does in an export of full size.
"""

import uuid
import zlib
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

GAP_BYTES = 4
GAP_MASK = 2 ** (8 * GAP_BYTES) - 1


def pack_bytes(*parts: np.ndarray) -> bytes:
    """Compress arrays of 8-bit numbers, each with a code of its own. Weights have runs of zeros, but no phrases."""
    packer = zlib.compressobj(memLevel=9, strategy=zlib.Z_RLE)
    return b"".join(packer.compress(part.tobytes()) + packer.flush(zlib.Z_BLOCK) for part in parts) + packer.flush()


def unpack_bytes(packed: tf.Tensor, dtype: tf.DType = tf.uint8) -> tf.Tensor:
    """What `pack_bytes` was given, as one vector."""
    return tf.io.decode_raw(tf.io.decode_compressed(packed, "ZLIB"), dtype)


def pack_rising(numbers: np.ndarray) -> bytes:
    """Compress rising integers [n] by the gaps between them. A fall is stored as a rise, modulo 2³²."""
    gaps = np.diff(numbers.astype(np.int64), prepend=0).astype("<u4")
    return pack_bytes(*gaps.view(np.uint8).reshape(-1, GAP_BYTES).T)  # the high bytes, kept together, are nearly all 0


def unpack_rising(packed: tf.Tensor) -> tf.Tensor:
    """What `pack_rising` was given: int64 [n]. After a fall they are right only in the bits of `GAP_MASK`."""
    gap_bytes = tf.transpose(tf.reshape(unpack_bytes(packed), [GAP_BYTES, -1]))  # [n, 4]
    return tf.cumsum(tf.cast(tf.bitcast(gap_bytes, tf.uint32), tf.int64))


class Unpacker(tf.Module):
    """Holds packed streams, and variables and a table that are saved empty. Any loader of the export fills them."""

    def __init__(
        self, streams: Sequence[bytes], unpacked: Sequence[tf.Variable], fill: Callable[[list[tf.Tensor]], None]
    ) -> None:
        """`fill` is given the streams, as scalars. It assigns the `unpacked` variables, and may number some keys."""
        super().__init__()
        with tf.device("/cpu:0"):
            self.streams = stored = tf.Variable(list(streams), dtype=tf.string, trainable=False)
        self.unpacked = list(unpacked)
        self.table = _Table(lambda: fill(tf.unstack(stored)))


class _Table(tf.saved_model.experimental.TrackableResource):
    """From int64 keys to int32 rows. Only such a resource can have a loader run a step, so every unpacker has one."""

    def __init__(self, at_load: Callable[[], None]) -> None:
        super().__init__(device="CPU")
        self._at_load, self._name = at_load, uuid.uuid4().hex
        _ = self.resource_handle  # made now, as its first use is inside a graph

    def number(self, keys: tf.Tensor) -> None:
        """Give each of the keys [n] its own place as its row."""
        tf.raw_ops.LookupTableImportV2(table_handle=self.resource_handle, keys=keys, values=tf.range(tf.size(keys)))

    def rows_of(self, keys: tf.Tensor) -> tf.Tensor:
        """Each key's row [n], or 0 for one that the table lacks."""
        rows = tf.raw_ops.LookupTableFindV2(table_handle=self.resource_handle, keys=keys, default_value=0)
        return tf.reshape(rows, [-1])

    def _create_resource(self) -> tf.Tensor:
        return tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int32, shared_name=self._name)

    def _initialize(self) -> None:
        self._at_load()
