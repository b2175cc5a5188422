"""Starts textmill's processes without the seconds that their imports take.

A server imports the frameworks once, and forks for each command. `warm_client.py` stands in for the programs `python`
and `textmill`: it hands its arguments, folder, environment and standard streams to a fork, and ends as that does.
So a command still has a process of its own, and textmill runs unchanged.

A fork is no child of its client, gets none of the client's signals, and has its imports behind it. Tests of signals,
locks, imports and the locale therefore start the real programs.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

FOLDER_VARIABLE = "TEXTMILL_TESTS_WARM_FOLDER"
POLL_SECONDS = 0.005


def import_frameworks():
    """Everything that a command or a step may need. TensorFlow must compute nothing, or its threads would start."""
    for folder in ("cli", "components", "models", "pipeline", "serving"):
        package = importlib.import_module(f"textmill.{folder}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)


def import_probe():
    """The probe of an export loads TensorFlow's C libraries, and must not have its Python."""
    from textmill.serving import c_session

    importlib.import_module("textmill.serving.probe")
    importlib.import_module("tensorboard.compat.proto.meta_graph_pb2")
    api = c_session.load_c_api(text_ops=False)
    api.TF_GetAllOpList()  # the registries are filled on first use
    api.TF_GetAllRegisteredKernels(ctypes.c_void_p(api.TF_NewStatus()))


SERVERS = {"frameworks": import_frameworks, "probe": import_probe}


def program(name):
    """The stand-in for `python` or `textmill`."""
    return Path(os.environ[FOLDER_VARIABLE], name)


def environment():
    """This process's environment, with the stand-ins first on PATH."""
    return os.environ | {"PATH": os.pathsep.join([os.environ[FOLDER_VARIABLE], os.environ["PATH"]])}


@contextlib.contextmanager
def available():
    """Make the stand-ins, for this process and all that it starts. A server starts when it is first asked for."""
    with tempfile.TemporaryDirectory(prefix="warm-") as folder:
        client = Path(__file__).with_name("warm_client.py").read_text()
        for name in ("python", "textmill"):
            Path(folder, name).write_text(f"#!{sys.executable} -IS\n{client}")
            Path(folder, name).chmod(0o755)
        os.environ[FOLDER_VARIABLE] = folder
        lifeline, our_end = os.pipe()
        for name in SERVERS:
            listener = socket.create_server(f"{folder}/{name}.socket", family=socket.AF_UNIX)
            arguments = (name, listener, lifeline, sys.executable, dict(os.environ))
            threading.Thread(target=_start_on_demand, args=arguments, daemon=True).start()
        try:
            yield
        finally:
            os.close(our_end)


def _start_on_demand(name, listener, lifeline, python, variables):
    """A server ends when the `lifeline` pipe closes, which it also does if pytest is killed."""
    with listener:
        if lifeline not in select.select([listener, lifeline], [], [])[0]:
            command, inherited = [python, "-P", __file__, name, str(listener.fileno())], [listener.fileno()]
            with tempfile.TemporaryFile() as log:
                server = subprocess.Popen(
                    command, stdin=lifeline, stdout=log, stderr=log, env=variables, pass_fds=inherited
                )
                if server.wait():
                    log.seek(0)
                    Path(variables[FOLDER_VARIABLE], f"{name}.log").write_bytes(log.read())


def _serve(listener):
    """Fork for each client, tell it its fork's exit status, and kill a fork whose client has gone."""
    clients = {}  # by the process id of their forks
    while True:
        ready = select.select([0, listener, *clients.values()], [], [], POLL_SECONDS if clients else None)[0]
        for pid, client in list(clients.items()):
            if client in ready or 0 in ready:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGKILL)
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with clients.pop(pid), contextlib.suppress(OSError):
                    client.sendall(str(os.waitstatus_to_exitcode(status)).encode())
        if 0 in ready:
            return
        if listener in ready:
            client = listener.accept()[0]
            streams = socket.recv_fds(client, 1, 3)[1]
            with client.makefile() as lines:
                request = lines.readline()
            if not (pid := os.fork()):
                for connection in (listener, client, *clients.values()):
                    connection.close()
                _run_in_fork(streams, request)
            clients[pid] = client
            for stream in streams:
                os.close(stream)


def _run_in_fork(streams, request):
    status = 0
    try:
        arguments = _take_clients_place(streams, json.loads(request))
        _interpret(*arguments)
    except SystemExit as ending:
        status = int(ending.code or 0)
    except BaseException:
        traceback.print_exc()
        status = 1
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def _take_clients_place(streams, request):
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    sys.path[:0] = [str(Path(entry).absolute()) for entry in os.environ.get("PYTHONPATH", "").split(":") if entry]
    sys.executable = request["python"]  # so that its own children start warm too
    return request["arguments"]


def _interpret(first, *rest):
    """Do what `python` does with these arguments."""
    if first == "-m":
        sys.argv = list(rest)
        sys.modules.pop(rest[0], None)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        exec(rest[0], {"__name__": "__main__"})
    else:
        sys.argv = [first, *rest]
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    gc.disable()  # the frameworks make millions of lasting objects, which each collection would walk again
    SERVERS[sys.argv[1]]()
    gc.freeze()
    gc.enable()
    _serve(socket.socket(fileno=int(sys.argv[2])))
    os._exit(0)  # TensorFlow takes over a second to shut down
