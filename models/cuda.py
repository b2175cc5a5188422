"""CUDA's libraries: loading them for TensorFlow, and finding out why it cannot use a machine's GPU."""

import ctypes
import functools
import os
import sys
from pathlib import Path

DRIVER = "libcuda.so.1"
LIBRARIES = {
    "libnvJitLink.so.12": "nvjitlink",
    "libcudart.so.12": "cuda_runtime",
    "libcublasLt.so.12": "cublas",
    "libcublas.so.12": "cublas",
    "libcufft.so.11": "cufft",
    "libcusparse.so.12": "cusparse",
    "libcusolver.so.11": "cusolver",
    "libcudnn.so.9": "cudnn",
}
"""What TensorFlow 2.21 must open before it lists a GPU, each after those that it needs, with its folder in `nvidia`."""

PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA, DISPLAY_CONTROLLER = "0x10de", "0x03"
"""A PCI vendor, and the start of a PCI class."""


def prepare() -> None:
    """Let TensorFlow find the GPUs, and share them. It must come before TensorFlow first lists its devices."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # else it takes nearly all of their memory at once
    if not _are_gpus_hidden() and _can_load(DRIVER):
        _load_libraries()


def why_no_gpu(is_cuda_build: bool) -> str | None:
    """Given that TensorFlow lists no GPU: the cause and its fix. None if the machine has no NVIDIA GPU."""
    if not _has_nvidia_card():
        return None
    if _are_gpus_hidden():
        return "CUDA_VISIBLE_DEVICES hides it. Unset that variable to use it."
    if not is_cuda_build:
        return "this build of TensorFlow has no CUDA support. Install textmill[gpu] on Linux for x86-64."
    if not _can_load(DRIVER):
        return (
            f"NVIDIA's driver ({DRIVER}) is missing. Install it, or give the container a GPU, "
            "with `docker run --gpus all` or kubeflow.gpus."
        )
    if status := ctypes.CDLL(DRIVER).cuInit(0):
        return f"NVIDIA's driver fails with CUDA error {status}. Check that `nvidia-smi` lists the GPU."
    if missing := _load_libraries():
        return f"{', '.join(missing)} cannot be loaded. Install textmill[gpu]."
    return (
        "TensorFlow does not accept it. It needs compute capability 6.0 and a driver for CUDA 12; "
        "`nvidia-smi --query-gpu=compute_cap,driver_version --format=csv` shows what you have."
    )


@functools.cache
def _load_libraries() -> list[str]:
    """Load each library from the `gpu` extra, or else from the system. Returns the names of those that fail.

    TensorFlow opens them by name, and its wheel's search path lacks cuSOLVER's folder. A loaded one needs no search.
    """
    missing = []
    for name, folder in LIBRARIES.items():
        candidates = (Path(entry, "nvidia", folder, "lib", name) for entry in sys.path)
        if not _can_load(next((str(file) for file in candidates if file.exists()), name)):
            missing.append(name)
    return missing


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _are_gpus_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def _has_nvidia_card() -> bool:
    """By the PCI bus, which needs no driver. Where that is out of sight, as under WSL, by a driver that starts."""
    for device in PCI_DEVICES.glob("*"):
        vendor, kind = ((device / name).read_text().strip() for name in ("vendor", "class"))
        if vendor == NVIDIA and kind.startswith(DISPLAY_CONTROLLER):
            return True
    return _can_load(DRIVER) and ctypes.CDLL(DRIVER).cuInit(0) == 0
