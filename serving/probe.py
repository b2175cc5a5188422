"""Would TF Serving load this export and answer from it? Asked in a fresh process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from ..formats.records.manifest import MADE_UP_TEXTS, Manifest
from .c_session import CSession

UNSERVABLE_OPS = ("PyFunc", "EagerPyFunc", "CudnnRNN", "Xla")
TIME_LIMIT = 600


def failure(export: Path) -> str | None:
    """What went wrong, or None."""
    command = [sys.executable, "-P", "-m", __name__, str(export)]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TIME_LIMIT, check=False
        )
    except subprocess.TimeoutExpired:
        return f"it gave no answer within {TIME_LIMIT} s"
    if done.returncode == 0:
        return None
    return done.stdout.strip() or f"the process that loaded it ended with status {done.returncode}"


def check(export: Path) -> CSession:
    """Raises where TF Serving would fail. For a process that has not imported TensorFlow."""
    session = CSession(export, Manifest.read(export).needs_text_ops)
    graph = session.meta_graph.graph_def
    for node in (*graph.node, *(node for function in graph.library.function for node in function.node_def)):
        compiled = "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b
        if compiled or node.op.startswith(UNSERVABLE_OPS):
            raise RuntimeError(f"it needs {'XLA' if compiled else node.op}, which a stock TF Serving on a CPU lacks")
    for name, values in session.run("serving_default", [text.encode() for text in MADE_UP_TEXTS]).items():
        if values.shape[:1] != (len(MADE_UP_TEXTS),):
            raise RuntimeError(f"its output `{name}` does not have a row for each text")
        if values.dtype == np.float32 and not np.isfinite(values).all():
            raise RuntimeError(f"its output `{name}` is not finite")
    return session


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # exports must serve on a CPU
    try:
        check(Path(sys.argv[1]))
    except Exception as error:
        print(str(error).partition("\n")[0][:300])
        sys.exit(1)
