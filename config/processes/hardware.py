"""How much of the machine a process of ours may use. Nothing here imports a framework, as it must come before them."""

import os

NO_GPUS = {"CUDA_VISIBLE_DEVICES": ""}
"""The environment of a process that does not train. TensorFlow would else take GPU memory that a training needs."""


def usable_cpus() -> int:
    """The CPUs that this process can keep busy. `os.cpu_count` would ignore its affinity and a container's quota."""
    from joblib import cpu_count

    return cpu_count()


def thread_limits() -> dict[str, str]:
    """The variables that hold TensorFlow, Arrow and BLAS to the usable CPUs, apart from those that the user has set."""
    cpus = usable_cpus()
    if cpus == os.cpu_count():
        return {}
    limits = {
        "OMP_NUM_THREADS": cpus,
        "TF_NUM_INTRAOP_THREADS": cpus,
        "TF_NUM_INTEROP_THREADS": max(cpus, 2),  # an op that waits for input holds one of these
    }
    return {name: str(count) for name, count in limits.items() if name not in os.environ}
