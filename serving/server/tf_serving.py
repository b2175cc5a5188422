"""Starts TF Serving on a workspace."""

import contextlib
import enum
import http.client
import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ...config.errors import InputError
from ...config.processes import children
from ...formats.records.manifest import Kind
from ..store import server_config
from . import loopback
from .addresses import EVERYWHERE, listen, reachable

PROGRAM = "tensorflow_model_server"
IMAGE = "tensorflow/serving:2.19.1"
"""The same as in kubeflow/manifests/serving.yaml."""
NO_RETRIES = "--max_num_load_retries=0"
"""Its ports open only after the first load, which by default it retries in silence for five minutes. A version is
published whole, so a second try would do no better."""
SECONDS_TO_STOP = 1.5
STDERR = 2


class Launch(enum.Enum):
    """A way to run TF Serving."""

    NATIVE = enum.auto()
    CONFINED = enum.auto()
    """The native program, in a network namespace of its own."""
    DOCKER = enum.auto()


def find_launch(host: str) -> Launch | None:
    """How this machine can run TF Serving so that it listens only on `host`. None if it cannot."""
    if shutil.which(PROGRAM):
        if host == EVERYWHERE:
            return Launch.NATIVE
        if loopback.is_possible():
            return Launch.CONFINED
    return Launch.DOCKER if _docker_is_running() else None


@contextlib.contextmanager
def running_server(
    launch: Launch, serving: Path, kinds: list[Kind], host: str, rest_port: int, grpc_port: int, log: IO[str] | None
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run TF Serving on a workspace's `serving` folder until the block ends, which begins once every model answers.

    The server's output goes to `log`, or else to this process's standard error.
    """
    with contextlib.ExitStack() as stack:
        config = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "models.config"
        config.write_text(server_config(Path("/models") if launch is Launch.DOCKER else serving, kinds), "utf-8")
        ports = {"--port": rest_port, "--grpc-port": grpc_port}
        listeners = [stack.enter_context(listen(host, port, option)) for option, port in ports.items()]
        command = _server_command(launch, serving, config, listeners)
        if launch is not Launch.CONFINED:  # the server binds the ports itself
            while listeners:
                listeners.pop().close()
        inherited = [listener.fileno() for listener in listeners]
        server = stack.enter_context(
            children.supervised(command, SECONDS_TO_STOP, stdout=log or STDERR, stderr=log, pass_fds=inherited)
        )
        for listener in listeners:
            listener.close()
        while not all(_is_ready(reachable(host), rest_port, kind) for kind in kinds):
            if server.poll() is not None:
                raise InputError(f"TF Serving ended with status {server.returncode} before it was ready.")
            time.sleep(0.2)
        yield server


def _server_command(launch: Launch, serving: Path, config: Path, listeners: list[socket.socket]) -> list[str]:
    """The command that serves where the `listeners`, REST and then gRPC, listen."""
    (host, rest_port), (_, grpc_port) = (listener.getsockname() for listener in listeners)
    if launch is Launch.DOCKER:
        ports = ["-p", f"{host}:{rest_port}:8501", "-p", f"{host}:{grpc_port}:8500"]
        mounts = ["-v", f"{serving}:/models:ro", "-v", f"{config}:/models.config:ro"]
        flags = ["--model_config_file=/models.config", NO_RETRIES]
        return ["docker", "run", "--rm", "--init", *ports, *mounts, IMAGE, *flags]
    flags = [f"--port={grpc_port}", f"--rest_api_port={rest_port}", f"--model_config_file={config}", NO_RETRIES]
    return loopback.confined([PROGRAM, *flags], listeners) if launch is Launch.CONFINED else [PROGRAM, *flags]


def _docker_is_running() -> bool:
    if not shutil.which("docker"):
        return False
    return subprocess.run(["docker", "info"], capture_output=True, check=False).returncode == 0


def _is_ready(host: str, port: int, kind: Kind) -> bool:
    """Whether the server answers for this model yet."""
    with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=2)) as connection:
            connection.request("GET", f"/v1/models/{kind}")
            versions = json.load(connection.getresponse()).get("model_version_status", [])
        return any(version["state"] == "AVAILABLE" for version in versions)
    return False
