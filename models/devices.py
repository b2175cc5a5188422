"""Where training runs."""

import tensorflow as tf


def split_cpu(count: int) -> None:
    """Make `count` logical CPU devices. It must come before TensorFlow first computes anything."""
    cpu = tf.config.list_physical_devices("CPU")[0]
    if count > len(tf.config.get_logical_device_configuration(cpu) or [cpu]):
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)


def mirrored_strategy(cpu_devices: int = 1) -> tf.distribute.MirroredStrategy:
    """A strategy over every GPU found, else over so many logical CPUs."""
    if tf.config.list_physical_devices("GPU"):
        return tf.distribute.MirroredStrategy()
    split_cpu(cpu_devices)
    devices = [f"/cpu:{index}" for index in range(cpu_devices)]
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())  # they share their memory


def describe(strategy: tf.distribute.Strategy) -> str:
    """The devices for a message, as in `GPU:0, GPU:1`."""
    return ", ".join(device.split("device:")[-1] for device in strategy.extended.worker_devices)
