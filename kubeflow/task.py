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


class RunEnding(BaseModel):
    """How a run ended, if it has. It is stored beside the run's log, for the later tasks to read."""

    problem: str | None = None
    """The message of the bad input that stopped the run."""
    result: Result | None = None

    @property
    def is_over(self) -> bool:
        return bool(self.problem or self.result)


def run_task(job: Job, run_id: str, step: str, listener: Listener | None = None) -> Result | None:
    """Do one task of a run. Only the last step and the checks after it return a result.

    A step that meets bad input succeeds, and the steps after it do nothing: a retry would not help, and `check_data`
    then fails with the message.
    """
    if not re.fullmatch(r"\w[\w-]*", run_id):
        raise InputError(f"Kubeflow gave {run_id!r} as the run's id. textmill needs a newer Kubeflow Pipelines 2.")
    if step == checks.PATHS:
        _start(job, run_id)
        return None
    workspace = Workspace.open(job.out)
    ending_file = workspace.logs / f"{run_id}.json"
    ending = RunEnding.model_validate_json(ending_file.read_bytes()) if ending_file.exists() else RunEnding()
    if step in (checks.DATA, checks.VERDICT):
        if ending.problem or not ending.result:
            raise InputError(ending.problem or f"The run {run_id} has not finished its steps.")
    elif not ending.is_over:
        ending = _run_step(job, run_id, step, listener, ending_file)
    if ending.problem and listener:
        listener({"kind": "log", "line": f"Stopped by bad input, so check-data will fail: {ending.problem}"})
    return ending.result


def _start(job: Job, run_id: str) -> None:
    """Check the job, and lease the workspace to this run."""
    preflight.check(job)
    workspace = Workspace.create(job.out)
    with workspace.lock(run_id):
        workspace.logs.mkdir(exist_ok=True)
        lease.grant(workspace.lease, run_id, job.settings.kubeflow.lease_minutes * 60)


def _run_step(job: Job, run_id: str, step: str, listener: Listener | None, ending_file: Path) -> RunEnding:
    """Run one step under the run's lease. Then keep the lease for the next pod, or end it if the run is over."""
    workspace, seconds = Workspace(job.out), job.settings.kubeflow.lease_minutes * 60
    with workspace.lock(run_id) as lock:
        if not lease.Lease.read(workspace.lease):  # what is served may have changed since this run's verdict
            raise InputError(
                f"Another command took {workspace.root} while this run was stalled. Start a new run, and raise "
                "kubeflow.lease_minutes if pods wait that long to start."
            )
        seconds_to_keep = min(seconds, RETRY_SECONDS)  # stands only if the step fails
        try:
            with _renewing_lease(workspace.lease, run_id, seconds):
                try:
                    ending = RunEnding(result=run_steps(job, run_id, lock, listener, [step]))
                except InputError as error:
                    ending = RunEnding(problem=error.message)
            if ending.is_over:
                durable.write_text(ending_file, ending.model_dump_json(exclude_unset=True))
            seconds_to_keep = 0 if ending.is_over else seconds
        finally:
            lease.grant(workspace.lease, run_id, seconds_to_keep)
    return ending


@contextlib.contextmanager
def _renewing_lease(file: Path, run_id: str, seconds: float) -> Iterator[None]:
    """Keep the lease fresh during the block. The lock alone would do, but some volumes do not share locks."""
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
