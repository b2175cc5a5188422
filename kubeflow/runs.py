"""Submits one run and follows it to its end."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from . import checks
from .client import CONNECTION_ERRORS, Client, is_transient

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 10.0
"""Seconds between polls, which grow from the first to the longest."""
MAX_FAILED_POLLS = 30
"""How many polls in a row may fail before we stop following."""
ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
"""The states of a run that is over."""


@dataclass(frozen=True)
class RunOutcome:
    """How a run on Kubeflow ended, with the exit status that a local run would have had."""

    state: str
    """succeeded, refused, failed or cancelled."""
    exit_status: int
    message: str
    failed_step: str | None = None


def submit(client: Client, pipeline: Path) -> str:
    """Start a run of a pipeline file, and return the run's id."""
    settings = client.settings
    name = f"{settings.name} {datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    run = client.run_pipeline(client.experiment_id(), name, str(pipeline), service_account=settings.service_account)
    return str(run.run_id)


def follow(client: Client, run_id: str, steps: list[str], on_change: Callable[[str, str], None]) -> RunOutcome:
    """Poll a run until it ends, calling `on_change(step, state)` as its steps start and finish.

    kfp's own wait would not do: it never returns from a cancelled run.
    """
    seen: dict[str, str] = {}
    pause, failures = FIRST_PAUSE, 0
    while True:
        try:
            run = client.get_run(run_id)
        except CONNECTION_ERRORS as error:
            failures += 1
            if failures > MAX_FAILED_POLLS or not is_transient(error):
                raise
        else:
            failures = 0
            states = _step_states(run, steps)
            for step, state in states.items():
                if seen.get(step) != state and state in ("RUNNING", "SUCCEEDED", "FAILED"):
                    on_change(step, state.lower())
            seen = states
            if run.state in ENDED:
                return _outcome(run, states)
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)


def _step_states(run: Any, steps: list[str]) -> dict[str, str]:
    """The state of each of our steps that the run lists. It also lists Kubeflow's own pods and each attempt."""
    details = (run.run_details and run.run_details.task_details) or []
    states = {task.display_name: task.state for task in details}
    return {step: states[name] for step in steps if (name := checks.task_name(step)) in states}


def _outcome(run: Any, states: dict[str, str]) -> RunOutcome:
    if run.state == "SUCCEEDED":
        return RunOutcome(
            "succeeded", 0, "The run succeeded. Its scores and verdict are the outputs of the task pusher."
        )
    # A run that is stopped while a pod runs passes through CANCELING, and may end as FAILED.
    if run.state != "FAILED" or any(status.state == "CANCELING" for status in run.state_history or []):
        return RunOutcome("cancelled", 1, "The run was cancelled.")
    step = next((step for step, state in states.items() if state == "FAILED"), None)
    if step is None:
        detail = f": {run.error.message}" if run.error and run.error.message else ""
        return RunOutcome("failed", 1, f"The run failed outside textmill's steps{detail}.")
    message = f"{checks.MEANING.get(step, 'A step failed.')} The log of the task {checks.task_name(step)} says why."
    return RunOutcome("refused" if step == checks.VERDICT else "failed", checks.EXIT_STATUS.get(step, 1), message, step)
