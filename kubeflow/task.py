"""What one pod does: a step of the pipeline, or one of the checks around the steps."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from ..config.errors import InputError, PipelineError
from ..config.job import Job
from ..formats import durable
from ..pipeline import preflight
from ..pipeline.result import Result
from ..pipeline.runner.local import Listener, run_steps
from ..pipeline.workspace import lease
from ..pipeline.workspace.layout import Workspace
from . import checks
from .server_version import OLDEST

LAST_STEP = "pusher"
RETRY_SECONDS = 180
"""How long a failed pod keeps the workspace for its retry."""
PAUSE_SECONDS = 20
"""Between two attempts at a step, so that a fault of the storage may pass."""


class RunState(BaseModel):
    """How far a run has got. It is stored beside the run's log, for the later tasks to read."""

    problem: str | None = None
    """The message of the bad input that stopped the run."""
    result: Result | None = None
    attempts: dict[str, int] = {}
    """How often each step has been started, in any pod."""

    @property
    def is_over(self) -> bool:
        return bool(self.problem or self.result)

    def write(self, file: Path) -> None:
        durable.write_text(file, self.model_dump_json(exclude_unset=True))


def run_task(job: Job, run_id: str, step: str, listener: Listener | None = None) -> Result | None:
    """Do one task of a run. Only the last step and the checks after it return a result.

    A step that meets bad input succeeds, and the steps after it do nothing: a retry would not help, and `check_data`
    then fails with the message.
    """
    if not re.fullmatch(r"\w[\w-]*", run_id):
        raise InputError(f"Kubeflow gave {run_id!r} as the run's id. Upgrade Kubeflow Pipelines to {OLDEST} or later.")
    if step == checks.PATHS:
        _start(job, run_id)
        return None
    workspace = Workspace.open(job.out)
    state_file = workspace.logs / f"{run_id}.json"
    state = RunState.model_validate_json(state_file.read_bytes()) if state_file.exists() else RunState()
    if step in (checks.DATA, checks.VERDICT):
        if state.problem or not state.result:
            raise InputError(state.problem or f"The run {run_id} has not finished its steps.")
    elif not state.is_over:
        state = _run_step(job, run_id, step, listener, state, state_file)
    if state.problem and listener:
        listener({"kind": "log", "line": f"Stopped by bad input, so check-data will fail: {state.problem}"})
    return state.result


def _start(job: Job, run_id: str) -> None:
    """Check the job, and lease the workspace to this run."""
    preflight.check(job)
    workspace = Workspace.create(job.out)
    with workspace.lock(run_id):
        workspace.logs.mkdir(exist_ok=True)
        lease.grant(workspace.lease, run_id, job.settings.kubeflow.lease_minutes * 60)


def _run_step(
    job: Job, run_id: str, step: str, listener: Listener | None, state: RunState, state_file: Path
) -> RunState:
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
                attempt = partial(run_steps, job, run_id, lock, listener, [step])
                try:
                    state.result = _with_retries(attempt, job, step, listener, state, state_file)
                except InputError as error:
                    state.problem = error.message
            state.write(state_file)
            seconds_to_keep = 0 if state.is_over else seconds
        finally:
            lease.grant(workspace.lease, run_id, seconds_to_keep)
    return state


def _with_retries(
    attempt: Callable[[], Result | None],
    job: Job,
    step: str,
    listener: Listener | None,
    state: RunState,
    state_file: Path,
) -> Result | None:
    """Start a step again if it crashes, which by default some versions of Kubeflow do not.

    Others do, so the attempts of all the step's pods count together. Each pod still makes one.
    """
    while True:
        state.attempts = state.attempts | {step: state.attempts.get(step, 0) + 1}
        state.write(state_file)
        try:
            return attempt()
        except PipelineError as error:
            if state.attempts[step] > job.settings.kubeflow.retries:
                raise
            if listener:
                listener({"kind": "log", "line": f"{error}\nTrying {step} again in {PAUSE_SECONDS} s."})
        time.sleep(PAUSE_SECONDS)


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
