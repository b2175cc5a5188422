"""Checks that TF Serving could load an export and answer from it, without needing TF Serving."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from ..config.processes import children, hardware
from ..formats.records.manifest import MADE_UP_TEXTS, Manifest
from .c_session import CSession, load_c_api

UNSERVABLE_OPS = ("PyFunc", "EagerPyFunc", "CudnnRNN", "Xla")
"""Prefixes of the ops that need Python, cuDNN or XLA."""
JIT_COMPILE_ATTRIBUTE = "_XlaMustCompile"
"""How TensorFlow marks the call of a `tf.function(jit_compile=True)` in a saved graph."""
TIME_LIMIT = 600
"""In seconds."""
PROBE = children.EarlyChild(
    lambda: children.python_child(
        __name__, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | hardware.NO_GPUS
    )
)
"""It has no GPU, as exports must serve on a CPU."""


def failure(export: Path) -> str | None:
    """Load and call an export in a fresh process. Returns why it cannot be served, or None if it can."""
    with PROBE.running() as child:
        children.send_request(child, json.dumps(str(export)))
        try:
            status = child.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            return f"it gave no answer within {TIME_LIMIT} s"
        if status == 0:
            return None
        assert child.stdout
        reason = child.stdout.read().decode(errors="replace").strip()
    return reason or f"the process that loaded it ended with status {status}"


def check(export: Path) -> CSession:
    """Load and call an export in this process, which must not have imported TensorFlow.

    Raises where TF Serving would fail, and otherwise returns the loaded model.
    """
    session = CSession(export, Manifest.read(export).needs_text_ops)
    _check_ops(session)
    for name, values in session.run("serving_default", [text.encode() for text in MADE_UP_TEXTS]).items():
        if values.shape[:1] != (len(MADE_UP_TEXTS),):
            raise RuntimeError(f"its output `{name}` does not have a row for each text")
        if values.dtype == np.float32 and not np.isfinite(values).all():
            raise RuntimeError(f"its output `{name}` is not finite")
    return session


def _check_ops(session: CSession) -> None:
    """Look through the graph and its functions for ops that may run here but not in TF Serving."""
    graph = session.meta_graph.graph_def
    nodes_in_functions = [node for function in graph.library.function for node in function.node_def]
    for node in (*graph.node, *nodes_in_functions):
        needs_xla = JIT_COMPILE_ATTRIBUTE in node.attr and node.attr[JIT_COMPILE_ATTRIBUTE].b
        if needs_xla or node.op.startswith(UNSERVABLE_OPS):
            raise RuntimeError(f"it needs {'XLA' if needs_xla else node.op}, which a stock TF Serving on a CPU lacks")


def _main() -> int:
    """The child's side of `failure`. It prints the reason, and returns its exit status."""
    request = children.follow_parent()
    load_c_api(text_ops=False)
    export = Path(json.loads(request.result()))
    try:
        check(export)
    except Exception as error:
        print(str(error).partition("\n")[0][:300])
        return 1
    return 0


if __name__ == "__main__":
    children.exit_now(_main())
