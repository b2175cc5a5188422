"""What one pod does: a step of the pipeline, or one of the checks around the steps."""

import contextlib
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from ..config.errors import InputError
from ..config.job import Job
from ..formats import durable
from ..pipeline import preflight
from ..pipeline.result import Result
from ..pipeline.runner.local import Listener, run_steps
from ..pipeline.workspace import lease
from ..pipeline.workspace.layout import Workspace
from . import checks

LAST_STEP = "pusher"
RETRY_SECONDS = 180
"""How long a failed pod keeps the workspace for its retry."""


class Ending(BaseModel):
    """Kept beside the run's log for the checks at its end."""

    problem: str | None = None
    result: Result | None = None


def run_task(job: Job, run_id: str, step: str, listener: Listener | None = None) -> Result | None:
    """There is a result from the last step and from the checks after it.

    A step that meets bad input succeeds, and the steps after it do nothing: a retry would not help, and `check_data`
    then fails with the message.
    """
    if not re.fullmatch(r"\w[\w-]*", run_id):
        raise InputError(f"Kubeflow gave {run_id!r} as the run's id. textmill needs a newer Kubeflow Pipelines 2.")
    if step == checks.PATHS:
        _start(job, run_id)
        return None
    workspace = Workspace.open(job.out)
    file = workspace.logs / f"{run_id}.json"
    ending = Ending.model_validate_json(file.read_bytes()) if file.exists() else Ending()
    if step in (checks.DATA, checks.VERDICT):
        if ending.problem or not ending.result:
            raise InputError(ending.problem or f"The run {run_id} has not finished its steps.")
    elif not (ending.problem or ending.result):
        ending = _run_step(job, run_id, step, listener, file)
    if ending.problem and listener:
        listener({"kind": "log", "line": f"Stopped by bad input, so check-data will fail: {ending.problem}"})
    return ending.result


def _start(job: Job, run_id: str) -> None:
    preflight.check(job)
    workspace = Workspace.create(job.out)
    with workspace.lock(run_id):
        workspace.logs.mkdir(exist_ok=True)
        lease.grant(workspace.lease, run_id, job.settings.kubeflow.lease_minutes * 60)


def _run_step(job: Job, run_id: str, step: str, listener: Listener | None, file: Path) -> Ending:
    workspace, seconds = Workspace(job.out), job.settings.kubeflow.lease_minutes * 60
    with workspace.lock(run_id) as lock:
        if not lease.Lease.read(workspace.lease):  # what is served may have changed since this run's verdict
            raise InputError(
                f"Another command took {workspace.root} while this run was stalled. Start a new run, and raise "
                "kubeflow.lease_minutes if pods wait that long to start."
            )
        kept = min(seconds, RETRY_SECONDS)
        try:
            with _renewing(workspace.lease, run_id, seconds):
                try:
                    ending = Ending(result=run_steps(job, run_id, lock, listener, [step]))
                except InputError as error:
                    ending = Ending(problem=error.message)
            if ended := ending.problem or ending.result:
                durable.write_text(file, ending.model_dump_json(exclude_unset=True))
            kept = 0 if ended else seconds
        finally:
            lease.grant(workspace.lease, run_id, kept)
    return ending


@contextlib.contextmanager
def _renewing(file: Path, run_id: str, seconds: float) -> Iterator[None]:
    """The lock alone would do, but on some shared volumes it does not reach other machines."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(seconds / 4):
            with contextlib.suppress(OSError):
                lease.grant(file, run_id, seconds)

    lease.grant(file, run_id, seconds)
    thread = threading.Thread(target=renew)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
