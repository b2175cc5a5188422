"""Child processes that cannot outlive their use: how a parent starts and ends one, and how a child follows its parent.

Each child leads a process group of its own, so ending it also ends whatever it started. A Python child reads one
request from its standard input. The parent keeps that pipe open, so its closing tells the child of the parent's end.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, NoReturn


def python_command(module: str) -> list[str]:
    """The command that runs a module with this interpreter. `-P` keeps the working folder off the import path."""
    return [sys.executable, "-P", "-m", module]


@contextlib.contextmanager
def supervised(command: Sequence[str], grace_seconds: float = 0, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """Run a command, and kill its whole process group when the block ends. `options` go to `subprocess.Popen`.

    With `grace_seconds`, the group first gets SIGTERM and that long to stop by itself.
    """
    with subprocess.Popen(command, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            try:
                if grace_seconds:
                    _signal_group(child, signal.SIGTERM)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        child.wait(grace_seconds)
            finally:
                _signal_group(child, signal.SIGKILL)


def python_child(module: str, **options: Any) -> contextlib.AbstractContextManager["subprocess.Popen[Any]"]:
    """Run a module that calls `follow_parent`, until the block ends. Give it its work with `send_request`."""
    return supervised(python_command(module), stdin=subprocess.PIPE, **options)


class EarlyChild:
    """A Python child that may be started before it is needed, so that it loads its libraries on another core."""

    def __init__(self, start: Callable[[], contextlib.AbstractContextManager["subprocess.Popen[Any]"]]) -> None:
        self._start = start
        self._waiting: tuple[contextlib.ExitStack, subprocess.Popen[Any]] | None = None

    def start_ahead(self) -> None:
        """If it is never used, it dies with this process."""
        self._waiting = self._waiting or self._started()

    @contextlib.contextmanager
    def running(self) -> Iterator["subprocess.Popen[Any]"]:
        """The child that was started ahead, or else a new one, until the block ends."""
        (ending, child), self._waiting = self._waiting or self._started(), None
        with ending:
            yield child

    def _started(self) -> tuple[contextlib.ExitStack, "subprocess.Popen[Any]"]:
        ending = contextlib.ExitStack()
        return ending, ending.enter_context(self._start())


def send_request(child: "subprocess.Popen[Any]", line: str) -> None:
    """Give a Python child its request, as one line of text. If it has died already, its exit status says why."""
    assert child.stdin
    with contextlib.suppress(BrokenPipeError), open(child.stdin.fileno(), "wb", closefd=False) as pipe:
        pipe.write(f"{line}\n".encode())


def follow_parent() -> Future[str]:
    """In a child: die with the parent from now on, however it ends. The future gives the parent's request.

    Call it first, so that the parent is also watched during slow imports.
    """
    request: Future[str] = Future()

    def watch() -> None:
        with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
            if (line := pipe.readline()).endswith(b"\n"):
                request.set_result(line.decode())
                pipe.read()  # returns when the parent's end closes
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    return request


def exit_now(status: int) -> NoReturn:
    """In a child: end without Python's clean-up, in which TensorFlow takes over a second to unload."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _signal_group(child: "subprocess.Popen[Any]", number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # the group has ended; macOS raises the second
        os.killpg(child.pid, number)
