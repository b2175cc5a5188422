"""Runs a job on this machine: starts the pipeline's process (child.py), and turns its output into events and a log."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...config import progress
from ...config.errors import InputError, PipelineError
from ...config.job import Job
from ...config.processes import children, hardware
from ...config.secrets import redact, secrets_in_use
from ...models.classifiers.networks.registry import thread_limits_for
from .. import preflight
from ..result import Result
from ..workspace.layout import Workspace

Event = dict[str, Any]
"""A report of progress. Its `kind` is start, advance, note, finish or log."""
Listener = Callable[[Event], None]
LEAN_MEMORY = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "2"}
"""The child's allocator settings. Without them, each library and thread keeps the memory that an earlier step freed."""


def run_job(job: Job, listener: Listener | None = None) -> Result:
    """Check a job, lock its workspace and run all its steps. `listener` hears of their progress."""
    preflight.check(job)
    workspace = Workspace.create(job.out)
    run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    with workspace.lock() as lock:
        result = run_steps(job, run_id, lock, listener)
    assert result
    return result


def run_steps(
    job: Job, run_id: str, lock: int, listener: Listener | None, steps: list[str] | None = None
) -> Result | None:
    """Run the named steps, or all, in a child process. There is a result only if they include the last step.

    `lock` is the file descriptor of the workspace's lock. The child inherits it, so the lock lasts as long as it does.
    """
    logs = Workspace(job.out).logs
    logs.mkdir(exist_ok=True)
    log = logs / f"{run_id}.log"
    secrets = secrets_in_use(job.settings.runtime.beam_args, list(job.settings.kubeflow.secrets))
    request = {"job": job.model_dump(mode="json"), "run_id": run_id, "steps": steps, "path": sys.path}

    closing_events: dict[str, Event] = {}
    with _child(request, lock, _thread_limits(job)) as child:
        for event in _events(child, secrets):
            if event["kind"] in ("result", "error", "end"):
                closing_events[event["kind"]] = event
            elif listener:
                listener(event)
            _log_event(log, event)

    if error := closing_events.get("error"):
        raise InputError(error["message"]) if error["input"] else PipelineError(error["message"], log)
    if "end" not in closing_events:
        hint = " The system may have run out of memory." if child.returncode == -signal.SIGKILL else ""
        raise PipelineError(f"The pipeline's process ended with status {child.returncode}.{hint}", log)
    if steps_left := closing_events["end"].get("steps_left"):
        return run_steps(job, run_id, lock, listener, steps_left)
    return Result.model_validate(closing_events["result"]["result"]) if "result" in closing_events else None


def _thread_limits(job: Job) -> dict[str, str]:
    trains_one_model = not job.trains_vectors and not job.settings.encoder.name
    return hardware.thread_limits() | (thread_limits_for(job.settings.classifier.model) if trains_one_model else {})


@contextlib.contextmanager
def _child(request: dict[str, Any], lock: int, thread_limits: dict[str, str]) -> Iterator["subprocess.Popen[str]"]:
    """The pipeline's process, at work on the request. All its output comes through its `stdout`."""
    defaults = LEAN_MEMORY | thread_limits
    with children.python_child(
        f"{__package__}.child",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**defaults, **os.environ, progress.FOLLOWED: "1", "KERAS_BACKEND": "tensorflow"},
        pass_fds=[lock],
        encoding="utf-8",
        errors="replace",
    ) as child:
        children.send_request(child, json.dumps(request))
        yield child


def _events(child: "subprocess.Popen[str]", secrets: list[str]) -> Iterator[Event]:
    """The child's output as events, with secrets masked. Whatever the frameworks print becomes a `log` event."""
    assert child.stdout
    for line in child.stdout:
        text, marked, payload = line.rstrip("\n").partition(progress.MARK)
        if text:
            yield {"kind": "log", "line": redact(text, secrets)}
        if marked:
            event = json.loads(payload)
            yield event | {key: redact(event[key], secrets) for key in ("message", "detail") if key in event}
            if event["kind"] in ("error", "end"):
                return  # a process that the child started may hold the pipe open


def _log_event(log: Path, event: Event) -> None:
    """Add an event to the run's log, unless it only moves a progress bar."""
    if event["kind"] == "advance":
        return
    line = event["line"] if event["kind"] == "log" else json.dumps(event, ensure_ascii=False)
    # On a full disk, the step's own error is the one to report.
    with contextlib.suppress(OSError), log.open("a", encoding="utf-8", errors="replace") as file:
        print(line, file=file)
