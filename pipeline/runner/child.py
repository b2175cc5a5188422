"""The process that runs a pipeline, so that the frameworks' logs and settings stay out of the caller's."""

import errno
import gc
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator

from ...config import progress
from ...config.errors import InputError
from ...config.job import Job


def main() -> None:
    request = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.path += [entry for entry in request["path"] if entry not in sys.path]  # for a model of the user's own
    try:
        _run(Job.model_validate(request["job"]), request["run_id"], request["steps"])
    except Exception as error:
        traceback.print_exc()
        progress.emit("error", **_describe(error))
    sys.stdout.flush()
    os._exit(0)  # TensorFlow takes over a second to shut down


def _run(job: Job, run_id: str, steps: list[str] | None) -> None:
    gc.disable()  # the frameworks make millions of lasting objects, which each collection would walk again
    from .finish import finish
    from .nodes import CompiledRun

    gc.freeze()
    gc.enable()
    run = CompiledRun(job, run_id, steps)
    for name in steps or run.nodes:
        run.run(name)
    if "pusher" in (steps or run.nodes):
        progress.emit("result", result=finish(job, run_id).model_dump(mode="json", exclude_unset=True))
    progress.emit("end")


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent closes the pipe, even by dying
    os.killpg(0, signal.SIGKILL)


def _describe(error: BaseException) -> dict[str, object]:
    for cause in _chain(error):
        if isinstance(cause, InputError):
            return {"input": True, "message": cause.message}
        if os.strerror(errno.ENOSPC) in str(cause):
            return {
                "input": True,
                "message": "The disk is full. Free some space (`textmill clean` helps) and run again.",
            }
    return {"input": False, "message": f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"}


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


if __name__ == "__main__":
    main()
