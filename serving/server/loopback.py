"""Keeps a server off the network although it listens on every interface, as tensorflow_model_server does.

The server runs in a network namespace of its own. Sockets that were opened outside, on loopback, are relayed to it.
"""

import asyncio
import contextlib
import fcntl
import functools
import shutil
import socket
import struct
import subprocess
import sys

from ...config.processes.children import python_command

UNSHARE = ["unshare", "--map-root-user", "--net"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
"""From Linux's headers: the request that sets a network interface's flags, and the flag that turns it on."""


def is_possible() -> bool:
    """Whether this system lets this user make a network namespace."""
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode == 0


def confined(command: list[str], listeners: list[socket.socket]) -> list[str]:
    """A command that runs `command` in a namespace, reachable only through the listeners, which it must inherit."""
    descriptors = ",".join(str(listener.fileno()) for listener in listeners)
    return [*UNSHARE, *python_command(__name__), descriptors, *command]


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        target.write(data)
        await target.drain()
    target.write_eof()


async def _relay(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Join one connection from outside to the same port inside the namespace."""
    with contextlib.suppress(OSError), contextlib.closing(writer):
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(inner_writer):
            await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))


def _bring_loopback_up() -> None:
    """Do what `ip link set lo up` does. A new namespace starts with its loopback interface down."""
    interface_request = struct.pack("16sH22x", b"lo", IFF_UP)  # a `struct ifreq`: the name, the flags, padding
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, interface_request)


async def _run(descriptors: str, *command: str) -> int:
    """Inside the namespace: run the server, relay to it until it ends, and return its exit status."""
    _bring_loopback_up()
    for listener in (socket.socket(fileno=int(number)) for number in descriptors.split(",")):
        _, port = listener.getsockname()
        await asyncio.start_server(functools.partial(_relay, port), sock=listener)
    server = await asyncio.create_subprocess_exec(*command)
    return await server.wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(_run(*sys.argv[1:])))
