"""The process that runs a pipeline, so that the frameworks' logs and settings stay out of the caller's."""

import errno
import json
import os
import resource
import sys
import traceback

from ...config import progress
from ...config.causes import causes
from ...config.errors import InputError
from ...config.job import Job
from ...config.processes import children
from ...config.processes.hardware import usable_cpus
from ...config.processes.importing import importing_frameworks
from ...models.word2vec.process import TRAINER
from ...serving.probe import PROBE

HEAVY_STEPS = ("classifier_trainer", "evaluator")
MOST_BYTES_TO_GO_ON = 2_600_000_000
"""TensorFlow never gives memory back. A process that a large encoder has swollen leaves the rest to a fresh one."""


def main() -> None:
    """Serve the request from `local.run_steps`. The last event is `end` or `error`, unless the process is killed."""
    request = json.loads(children.follow_parent().result())
    sys.path += [entry for entry in request["path"] if entry not in sys.path]  # for a model of the user's own
    try:
        _run(Job.model_validate(request["job"]), request["run_id"], request["steps"])
    except Exception as error:
        traceback.print_exc()
        progress.emit("error", **_error_fields(error))
    children.exit_now(0)


def _run(job: Job, run_id: str, steps: list[str] | None) -> None:
    starts_ahead = steps is None and usable_cpus() > 1
    if starts_ahead and job.verb == "embed":
        TRAINER.start_ahead()
    with importing_frameworks():
        from ...models import devices
        from .finish import finish
        from .nodes import CompiledRun

    if starts_ahead:
        PROBE.start_ahead()
    if job.verb == "embed":  # word2vec trains in a process of its own
        devices.hide_gpus()
    run = CompiledRun(job, run_id, steps)
    waiting = list(steps or run.nodes)
    while waiting:
        run.run(waiting.pop(0))
        if job.settings.encoder.name and waiting and waiting[0] in HEAVY_STEPS and _peak_bytes() > MOST_BYTES_TO_GO_ON:
            progress.emit("end", steps_left=waiting)
            return
    if "pusher" in (steps or run.nodes):
        progress.emit("result", result=finish(job, run_id).model_dump(mode="json", exclude_unset=True))
    progress.emit("end")


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _error_fields(error: BaseException) -> dict[str, object]:
    """The fields of an `error` event. `input` says whether the user can put it right."""
    for cause in causes(error):  # TFX and Beam wrap our errors in their own
        if isinstance(cause, InputError):
            return {"input": True, "message": cause.message}
        if os.strerror(errno.ENOSPC) in str(cause):
            return {
                "input": True,
                "message": "The disk is full. Free some space (`textmill clean` helps) and run again.",
            }
    first_line = str(error).strip().partition("\n")[0]
    return {"input": False, "message": f"{type(error).__name__}: {first_line[:300]}"}


if __name__ == "__main__":
    main()
