"""The stand-in for the programs `python` and `textmill`; see warm_python.py."""

import json
import os
import signal
import socket
import sys
from pathlib import Path


def main():
    program, arguments = Path(sys.argv[0]), [word for word in sys.argv[1:] if word != "-P"]
    if program.name == "textmill":
        arguments = [str(Path(sys.executable).with_name("textmill")), *sys.argv[1:]]
    server = "probe" if "textmill.serving.probe" in " ".join(arguments) else "frameworks"
    request = {
        "arguments": arguments,
        "folder": str(Path.cwd()),
        "environment": dict(os.environ),
        "python": str(program.with_name("python")),
    }
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(program.with_name(f"{server}.socket")))
            socket.send_fds(connection, [b"."], [0, 1, 2])
            connection.sendall(json.dumps(request).encode() + b"\n")
            status = int(connection.recv(16))
    except (OSError, ValueError):
        sys.exit(f"The tests' {server} server has failed:\n{program.with_name(f'{server}.log').read_text()}")
    if status < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    sys.exit(status)


if __name__ == "__main__":
    main()
