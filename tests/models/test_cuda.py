"""CUDA's libraries are stubs here, laid out as NVIDIA's wheels lay them out."""

import ctypes.util
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from textmill.models import cuda

HAS_REAL_CUDA = importlib.util.find_spec("nvidia") or any(map(ctypes.util.find_library, ("cuda", "cudart")))
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc") or HAS_REAL_CUDA,
    reason="needs Linux, a C compiler and no real CUDA",
)

DRIVER_SOURCE = 'char *getenv(const char *); int cuInit(int flags) { return getenv("BROKEN") ? 803 : 0; }'


@pytest.fixture(scope="module")
def stubs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    files = [folder / "site/nvidia" / package / "lib" / name for name, package in cuda.LIBRARIES.items()]
    for file in [*files, folder / "driver" / cuda.DRIVER]:
        file.parent.mkdir(parents=True, exist_ok=True)
        command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{file.name}", "-x", "c", "-", "-o", file]
        subprocess.run(command, input=DRIVER_SOURCE, text=True, check=True)
    for bus, vendor, kind in (("card", "0x10de", "0x030200"), ("no-card", "0x10de", "0x040300")):
        (folder / bus / "0").mkdir(parents=True)
        (folder / bus / "0/vendor").write_text(f"{vendor}\n")
        (folder / bus / "0/class").write_text(f"{kind}\n")
    return folder


@pytest.fixture
def run(stubs):
    """Print an expression in a fresh process, on a machine that has these parts."""

    def run(expression, parts, before="", **environment):
        paths = {"LD_LIBRARY_PATH": "driver", "PYTHONPATH": "site"}
        environment |= {name: str(stubs / part) if part in parts else "" for name, part in paths.items()}
        bus = stubs / ("card" if "card" in parts else "no-card")
        script = f"""
import ctypes, os, pathlib
from textmill.models import cuda
cuda.PCI_DEVICES = pathlib.Path({str(bus)!r})
{before}
print({expression})
"""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CUDA_", "TF_FORCE"))}
        return subprocess.check_output([sys.executable, "-c", script], env=inherited | environment, text=True).strip()

    return run


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only that wheel has CUDA")
def test_tensorflows_own_check_of_the_libraries_passes_once_they_are_prepared(run):
    framework = Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_framework.so.2")
    # This C++ function decides whether GPUs are skipped. It returns a status, whose bits are 1 if all is well.
    check = f"""
status = ctypes.c_size_t()
ctypes.CDLL({str(framework)!r})._ZN3tsl8internal9DsoLoader26MaybeTryDlopenGPULibrariesEv(ctypes.byref(status))
"""
    growth = "os.environ.get('TF_FORCE_GPU_ALLOW_GROWTH')"
    assert run(f"status.value == 1, {growth}", "driver site", f"cuda.prepare(){check}") == "True true"
    assert run("status.value == 1", "driver site", check) == "False"


@pytest.mark.parametrize(
    ("parts", "environment", "is_cuda_build", "said"),
    [
        ("site", {}, True, "None"),
        ("card driver site", {"CUDA_VISIBLE_DEVICES": ""}, True, "CUDA_VISIBLE_DEVICES hides it"),
        ("card driver site", {}, False, "no CUDA support"),
        ("card site", {}, True, "driver (libcuda.so.1) is missing"),
        ("card driver site", {"BROKEN": "1"}, True, "CUDA error 803"),
        ("card driver", {}, True, "libcudnn.so.9 cannot be loaded. Install textmill[gpu]"),
        ("driver", {}, True, "Install textmill[gpu]"),
        ("card driver site", {}, True, "compute capability"),
    ],
)
def test_a_gpu_that_tensorflow_cannot_use_is_explained(parts, environment, is_cuda_build, said, run):
    assert said in run(f"cuda.why_no_gpu({is_cuda_build})", parts, **environment)
