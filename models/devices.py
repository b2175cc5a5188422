"""Where training runs, and in which precision."""

import os
from pathlib import Path

import tensorflow as tf

from . import cuda

cuda.prepare()  # on import, as TensorFlow looks for GPUs only once, when it first computes

CPU_INFO = Path("/proc/cpuinfo")
FIRST_GPU_WITH_BFLOAT16 = (8, 0)
"""As a CUDA compute capability."""


def split_cpu(count: int) -> None:
    """Make `count` logical CPU devices. It must come before TensorFlow first computes anything."""
    cpu = tf.config.list_physical_devices("CPU")[0]
    if count > len(tf.config.get_logical_device_configuration(cpu) or [cpu]):
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)


def mirrored_strategy(cpu_devices: int = 1) -> tf.distribute.MirroredStrategy:
    """A strategy over every GPU found, else over so many logical CPUs."""
    if has_gpu():
        return tf.distribute.MirroredStrategy()
    split_cpu(cpu_devices)
    devices = [f"/cpu:{index}" for index in range(cpu_devices)]
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())  # they share their memory


def describe(strategy: tf.distribute.Strategy) -> str:
    """The devices for a message, as in `GPU:0, GPU:1`."""
    return ", ".join(device.split("device:")[-1] for device in strategy.extended.worker_devices)


def unused_gpu_note() -> str | None:
    """A sentence for the user, if the machine has a GPU that TensorFlow cannot use."""
    if tf.config.list_physical_devices("GPU"):
        return None
    reason = cuda.why_no_gpu(tf.test.is_built_with_cuda())
    return reason and f"This machine's GPU was not used: {reason}"


def hide_gpus() -> None:
    """Keep this process, but not its children, off the GPUs. It must come before TensorFlow first computes anything."""
    tf.config.set_visible_devices([], "GPU")


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def fastest_dtype() -> tf.DType:
    """bfloat16 where the device has instructions for it. Anywhere else it would be slower than float32."""
    if gpus := tf.config.get_visible_devices("GPU"):
        generations = [tf.config.experimental.get_device_details(gpu).get("compute_capability", (0,)) for gpu in gpus]
        has_bfloat16 = min(generations) >= FIRST_GPU_WITH_BFLOAT16
    else:
        uses_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1").lower() not in ("0", "false")
        has_bfloat16 = uses_onednn and CPU_INFO.exists() and "avx512_bf16" in CPU_INFO.read_text()
    return tf.bfloat16 if has_bfloat16 else tf.float32
