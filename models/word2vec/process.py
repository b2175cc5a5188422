"""Training in a process of its own, because TensorFlow's thread settings hold for a whole process."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...config.errors import InputError
from ...config.processes import children
from ...config.processes.hardware import usable_cpus
from ...config.processes.importing import import_tensorflow_alone
from .request import TrainingRequest

BAD_INPUT_STATUS = 3
"""The child's exit status when it has left an InputError's message in the request's `error_file`."""
ALLOCATOR = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""Huge pages, on Linux, as steps read rows from all over the tables."""
OWN_ARENAS = {"MALLOC_ARENA_MAX": "256"}
"""Every op allocates. Under the pipeline's own low limit, threads would wait for each other to do so."""
TRAINER = children.EarlyChild(lambda: children.python_child(__name__, env=ALLOCATOR | os.environ | OWN_ARENAS))


@contextmanager
def training_process() -> Iterator[Callable[[TrainingRequest], None]]:
    """Give a function that runs one request in the training process, and waits for the end.

    The process starts at once, if it has not yet, so that it imports TensorFlow while the caller prepares the request.
    """
    with TRAINER.running() as child:

        def train(request: TrainingRequest) -> None:
            children.send_request(child, request.model_dump_json())
            status = child.wait()
            if status == BAD_INPUT_STATUS:
                raise InputError(request.error_file.read_text("utf-8"))
            if status:
                raise RuntimeError(f"The word2vec process ended with status {status}.")

        yield train


def _main() -> int:
    """The child's side. Returns its exit status."""
    request_line = children.follow_parent()
    import_tensorflow_alone()
    import tensorflow as tf

    from .training import train, uses_threads

    request = TrainingRequest.model_validate_json(request_line.result())
    tf.config.threading.set_intra_op_parallelism_threads(1)  # the ops are too small to share out
    if uses_threads(request):
        tf.config.threading.set_inter_op_parallelism_threads(-1)  # each op runs on the thread that called for it
    try:
        train(request, request.settings.threads or usable_cpus())
    except InputError as error:
        request.error_file.write_text(error.message, "utf-8")
        return BAD_INPUT_STATUS
    return 0


if __name__ == "__main__":
    children.exit_now(_main())
