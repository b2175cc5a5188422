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

UNSHARE = ["unshare", "--map-root-user", "--net"]
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def is_possible() -> bool:
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode
    )


def confined(command: list[str], listeners: list[socket.socket]) -> list[str]:
    """The command to run in place of `command`. It must inherit the listeners."""
    descriptors = ",".join(str(listener.fileno()) for listener in listeners)
    return [*UNSHARE, sys.executable, "-P", "-m", __name__, descriptors, *command]


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        target.write(data)
        await target.drain()
    target.write_eof()


async def _relay(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(inner_writer):
            await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))


async def _run(descriptors: str, *command: str) -> int:
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    for listener in (socket.socket(fileno=int(number)) for number in descriptors.split(",")):
        await asyncio.start_server(functools.partial(_relay, listener.getsockname()[1]), sock=listener)
    return await (await asyncio.create_subprocess_exec(*command)).wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(_run(*sys.argv[1:])))
