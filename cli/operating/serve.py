"""`textmill serve`."""

import contextlib
import json
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

from typer import Option

from ...config.errors import InputError
from ...pipeline.workspace.layout import Workspace
from ...serving.store import KINDS, Store
from .. import options
from ..output import say


def serve(
    folder: options.WorkspaceDir,
    host: Annotated[str, Option(help="The address to listen on; 0.0.0.0 for every interface.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The REST port.")] = 8501,
    grpc_port: Annotated[int, Option(min=1, max=65535, help="The gRPC port.")] = 8500,
    verbose: options.Verbose = False,
) -> None:
    """Run TF Serving on the workspace. It picks up each new version by itself."""
    from ...serving.server import reachable, running_server

    workspace = Workspace.open(folder)
    kinds = [kind for kind in KINDS if Store(workspace.root, kind).served()]
    if not kinds:
        raise InputError(f"{folder} has no published model yet. Run `textmill train` or `textmill embed` first.")
    signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))  # so a closed terminal stops the server
    say("Starting TF Serving. Docker fetches its image the first time.", stderr=True)
    with (
        contextlib.nullcontext() if verbose else _temporary_log() as log,
        running_server(workspace.root / "serving", kinds, host, port, grpc_port, log) as server,
    ):
        say(f"Ready, with gRPC on port {grpc_port}. Ctrl-C stops it. Try:")
        for kind in kinds:
            url = f"http://{reachable(host)}:{port}/v1/models/{kind}:predict"
            say(shlex.join(["curl", "-d", json.dumps({"instances": ["some text"]}), url]))
        if status := server.wait():
            raise InputError(f"TF Serving ended with status {status}.")


@contextlib.contextmanager
def _temporary_log() -> Iterator[IO[str]]:
    """A file for the server's output, outside the workspace, which may be read-only. Only a failure keeps it."""
    with tempfile.NamedTemporaryFile("w", prefix="textmill-serving-", suffix=".log", delete=False) as log:
        path, keep = Path(log.name), False
        try:
            yield log
        except InputError as error:
            keep = path.stat().st_size > 0
            if keep:
                raise InputError(f"{error.message} The server's log is {path}.") from None
            raise
        finally:
            if not keep:
                path.unlink(missing_ok=True)
