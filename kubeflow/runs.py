"""Submits one run and follows it to its end."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from . import checks
from .client import CONNECTION_ERRORS, Client, is_passing

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 10.0
PATIENCE = 30
"""How many polls in a row may fail before we stop following."""


@dataclass(frozen=True)
class Outcome:
    state: str
    """succeeded, refused, failed or cancelled."""
    exit_status: int
    message: str
    failed_step: str | None = None


def submit(client: Client, pipeline: Path) -> str:
    """Returns the run's id."""
    settings = client.settings
    name = f"{settings.name} {datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    run = client.run_pipeline(client.experiment_id(), name, str(pipeline), service_account=settings.service_account)
    return str(run.run_id)


def follow(client: Client, run_id: str, steps: list[str], on_change: Callable[[str, str], None]) -> Outcome:
    """`on_change(step, state)` hears of each step's progress. kfp's own wait never returns from a cancelled run."""
    seen: dict[str, str] = {}
    pause, failures = FIRST_PAUSE, 0
    while True:
        try:
            run, failures = client.get_run(run_id), 0
        except CONNECTION_ERRORS as error:
            failures += 1
            if failures > PATIENCE or not is_passing(error):
                raise
        else:
            states = _step_states(run, steps)
            for step, state in states.items():
                if seen.get(step) != state and state in ("RUNNING", "SUCCEEDED", "FAILED"):
                    on_change(step, state.lower())
            seen = states
            if run.state in ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED"):
                return _outcome(run, states)
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)


def _step_states(run: Any, steps: list[str]) -> dict[str, str]:
    """The run also lists Kubeflow's own pods and each attempt, under other names."""
    details = (run.run_details and run.run_details.task_details) or []
    states = {task.display_name: task.state for task in details}
    return {step: states[name] for step in steps if (name := checks.task_name(step)) in states}


def _outcome(run: Any, states: dict[str, str]) -> Outcome:
    if run.state == "SUCCEEDED":
        return Outcome("succeeded", 0, "The run succeeded. Its scores and verdict are the outputs of the task pusher.")
    # A run that is stopped while a pod runs passes through CANCELING, and may end as FAILED.
    if run.state != "FAILED" or any(status.state == "CANCELING" for status in run.state_history or []):
        return Outcome("cancelled", 1, "The run was cancelled.")
    step = next((step for step, state in states.items() if state == "FAILED"), None)
    if step is None:
        detail = f": {run.error.message}" if run.error and run.error.message else ""
        return Outcome("failed", 1, f"The run failed outside textmill's steps{detail}.")
    message = f"{checks.MEANING.get(step, 'A step failed.')} The log of the task {checks.task_name(step)} says why."
    return Outcome("refused" if step == checks.VERDICT else "failed", checks.EXIT_STATUS.get(step, 1), message, step)
