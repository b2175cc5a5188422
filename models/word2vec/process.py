"""Training in a process of its own, because TensorFlow's thread settings hold for a whole process."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...config.errors import InputError
from .request import TrainingRequest

REFUSED = 3
REASON_FILE = "refused.txt"


@contextmanager
def training_process() -> Iterator[Callable[[TrainingRequest], None]]:
    """Starts at once, to import TensorFlow while the caller prepares a job. Gives a function that runs that job."""
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE) as child:

        def run(job: TrainingRequest) -> None:
            assert child.stdin
            child.stdin.write(job.model_dump_json().encode() + b"\n")
            child.stdin.flush()
            if child.wait() == REFUSED:
                raise InputError((job.folder / REASON_FILE).read_text("utf-8"))
            if child.returncode:
                raise RuntimeError(f"The word2vec process ended with status {child.returncode}.")

        try:
            yield run
        finally:
            child.kill()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes, however it died
    os._exit(1)


def _serve() -> int:
    # TensorFlow imports Keras if it can, which doubles the wait.
    sys.modules.update(dict.fromkeys(["keras.src", "tf_keras.src"]))  # type: ignore[arg-type]
    import tensorflow as tf

    from .training import train, uses_threads

    if not (line := sys.stdin.buffer.readline()):
        return 1
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    job = TrainingRequest.model_validate_json(line)
    tf.config.threading.set_intra_op_parallelism_threads(1)  # the ops are too small to share out
    if uses_threads(job):
        tf.config.threading.set_inter_op_parallelism_threads(-1)  # each op runs where the last one did
    try:
        train(job, job.settings.threads or _cores())
    except InputError as error:
        (job.folder / REASON_FILE).write_text(error.message, "utf-8")
        return REFUSED
    return 0


if __name__ == "__main__":
    os._exit(_serve())  # everything is on disk, and unloading TensorFlow takes a while
