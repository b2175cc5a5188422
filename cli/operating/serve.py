"""`textmill serve`."""

import contextlib
import json
import shlex
import signal
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

from typer import Option

from ...config.errors import InputError
from ...config.processes.importing import import_tensorflow_alone
from ...formats.records.manifest import Kind
from ...pipeline.workspace.layout import Workspace
from ...serving.server import tf_serving
from ...serving.server.addresses import listen, reachable
from ...serving.store import KINDS, Store
from .. import options
from ..output import printable, quiet_frameworks, say

SHOWN_LOG_LINES, SHOWN_LINE_LENGTH = 5, 400


def serve(
    folder: options.WorkspaceDir,
    host: Annotated[str, Option(help="The address to listen on; 0.0.0.0 for every interface.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The REST port.")] = 8501,
    grpc_port: Annotated[int, Option(min=1, max=65535, help="TF Serving's gRPC port.")] = 8500,
    built_in: Annotated[
        bool, Option("--built-in", help="Use the built-in server even if TF Serving is found.")
    ] = False,
    max_body_mb: Annotated[int, Option(min=1, help="The largest request that the built-in server takes.")] = 10,
    verbose: options.Verbose = False,
) -> None:
    """Serve the workspace over HTTP, with TF Serving if it is found. Each new version is picked up by itself."""
    workspace = Workspace.open(folder)
    kinds = [kind for kind in KINDS if Store(workspace.root, kind).served()]
    if not kinds:
        raise InputError(f"{folder} has no published model yet. Run `textmill train` or `textmill embed` first.")

    launch = None if built_in else tf_serving.find_launch(host)
    if not launch:
        reason = "" if built_in else f", as neither {tf_serving.PROGRAM} nor Docker can serve on {host} here"
        say(f"Starting the built-in server{reason}. It has TF Serving's REST calls, but no gRPC.", stderr=True)
        with listen(host, port, "--port") as listener, quiet_frameworks(verbose):
            import_tensorflow_alone()
            from ...serving.server.builtin import app

            app.serve(workspace.root, listener, max_body_mb * 10**6, _announce, lambda: _say_ready(kinds, host, port))
        return

    signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))  # so a closed terminal stops the server
    fetching = " Docker fetches its image the first time." if launch is tf_serving.Launch.DOCKER else ""
    say(f"Starting TF Serving, with gRPC on port {grpc_port}.{fetching}", stderr=True)
    with (
        contextlib.nullcontext() if verbose else _temporary_log() as log,
        tf_serving.running_server(launch, workspace.root / "serving", kinds, host, port, grpc_port, log) as server,
    ):
        _say_ready(kinds, host, port)
        if status := server.wait():
            raise InputError(f"TF Serving ended with status {status}.")


def _say_ready(kinds: list[Kind], host: str, port: int) -> None:
    say("Ready. Ctrl-C stops it. Try:")
    for kind in kinds:
        url = f"http://{reachable(host)}:{port}/v1/models/{kind}:predict"
        say(shlex.join(["curl", "-d", json.dumps({"instances": ["some text"]}), url]))


def _announce(sentence: str) -> None:
    """Print a line of the server's log. A full disk or a closed pipe is no reason to stop serving."""
    with contextlib.suppress(OSError):
        print(printable(sentence), flush=True)


@contextlib.contextmanager
def _temporary_log() -> Iterator[IO[str]]:
    """A file for TF Serving's output, outside the workspace, which may be read-only. Only a failure keeps it."""
    with tempfile.NamedTemporaryFile("w", prefix="textmill-serving-", suffix=".log", delete=False) as log:
        path, keep = Path(log.name), False
        try:
            yield log
        except InputError as error:
            keep = path.stat().st_size > 0
            if not keep:
                raise
            with path.open(encoding="utf-8", errors="replace") as lines:
                ending = [f"    {line.rstrip()[:SHOWN_LINE_LENGTH]}" for line in deque(lines, SHOWN_LOG_LINES)]
            advice = "Add --built-in to serve without it."
            raise InputError("\n".join([f"{error.message} Its log, {path}, ends:", *ending, advice])) from None
        finally:
            if not keep:
                path.unlink(missing_ok=True)
