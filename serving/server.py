"""Starts TF Serving on a workspace."""

import contextlib
import http.client
import ipaddress
import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..config import children
from ..config.errors import InputError
from ..formats.records.manifest import Kind
from . import loopback
from .store import server_config

PROGRAM, IMAGE = "tensorflow_model_server", "tensorflow/serving"
EVERYWHERE = "0.0.0.0"
SECONDS_TO_STOP = 1.5
STDERR = 2


@contextlib.contextmanager
def running_server(
    serving: Path, kinds: list[Kind], host: str, rest_port: int, grpc_port: int, log: IO[str] | None
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run TF Serving on a workspace's `serving` folder until the block ends, which begins once every model answers.

    The server's output goes to `log`, or else to this process's standard error.
    """
    with contextlib.ExitStack() as stack:
        config = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "models.config"
        listeners = [stack.enter_context(_listen(host, port)) for port in (rest_port, grpc_port)]
        command = _server_command(serving, kinds, config, listeners)
        inherited = [listener.fileno() for listener in listeners if listener.fileno() >= 0]  # those still open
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


def reachable(host: str) -> str:
    """The address at which this machine reaches a server that listens on `host`."""
    return "127.0.0.1" if host == EVERYWHERE else host


def _listen(host: str, port: int) -> socket.socket:
    """Take a port before the server starts, so that one in use gets a clear error."""
    try:
        return socket.create_server((str(ipaddress.IPv4Address(socket.gethostbyname(host))), port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change --host, --port or --grpc-port."
        ) from None


def _server_command(serving: Path, kinds: list[Kind], config: Path, listeners: list[socket.socket]) -> list[str]:
    """Choose how to run TF Serving so that it listens only where `listeners` do, and write its `config` file.

    The listeners, REST then gRPC, stay open only if the command is to inherit them. Otherwise it binds their ports.
    """
    (host, rest_port), (_, grpc_port) = (listener.getsockname() for listener in listeners)
    is_installed = shutil.which(PROGRAM)
    native = [PROGRAM, f"--port={grpc_port}", f"--rest_api_port={rest_port}", f"--model_config_file={config}"]
    config.write_text(server_config(serving, kinds), "utf-8")
    if is_installed and host != EVERYWHERE and loopback.is_possible():
        return loopback.confined(native, listeners)
    for listener in listeners:
        listener.close()
    if is_installed and host == EVERYWHERE:
        return native
    if _docker_is_running():
        config.write_text(server_config(Path("/models"), kinds), "utf-8")
        ports = ["-p", f"{host}:{rest_port}:8501", "-p", f"{host}:{grpc_port}:8500"]
        mounts = ["-v", f"{serving}:/models:ro", "-v", f"{config}:/models.config:ro"]
        return ["docker", "run", "--rm", "--init", *ports, *mounts, IMAGE, "--model_config_file=/models.config"]
    if is_installed:
        raise InputError(
            f"{PROGRAM} always listens on every interface, and this system has neither network namespaces nor Docker "
            f"to keep it to {host}. To accept that, add --host {EVERYWHERE}."
        )
    raise InputError(
        f"Serving needs {PROGRAM} on PATH or a running Docker, and neither was found. Install Docker, or the "
        "server as https://www.tensorflow.org/tfx/serving/setup describes. `textmill predict` needs neither."
    )


def _docker_is_running() -> bool:
    if not shutil.which("docker"):
        return False
    return subprocess.run(["docker", "info"], capture_output=True, check=False).returncode == 0


def _is_ready(host: str, port: int, kind: Kind) -> bool:
    """Whether the server answers for this model yet. Raises InputError if it says that the model cannot load."""
    with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=2)) as connection:
            connection.request("GET", f"/v1/models/{kind}")
            versions = json.load(connection.getresponse()).get("model_version_status", [])
        for version in versions:
            if problem := version.get("status", {}).get("error_message"):
                raise InputError(f"TF Serving cannot load {kind} version {version['version']}: {problem}")
        return any(version["state"] == "AVAILABLE" for version in versions)
    return False
