"""Starts the pipeline's process and follows it."""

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
from ...config.secrets import redact, secrets_in_use
from .. import preflight
from ..result import Result
from ..workspace.layout import Workspace

Event = dict[str, Any]
"""Its `kind` is start, advance, note, finish or log."""
Listener = Callable[[Event], None]
LEAN_MEMORY = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "2"}
"""Else each library and thread keeps for itself what an earlier step has freed."""


def run_job(job: Job, listener: Listener | None = None) -> Result:
    preflight.check(job)
    workspace = Workspace.create(job.out)
    with workspace.lock() as lock:
        result = run_steps(job, f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}", lock, listener)
    assert result
    return result


def run_steps(
    job: Job, run_id: str, lock: int, listener: Listener | None, steps: list[str] | None = None
) -> Result | None:
    """Run some steps, or all. There is a result once the last is done."""
    logs = Workspace(job.out).logs
    logs.mkdir(exist_ok=True)
    log, outcome = logs / f"{run_id}.log", {}
    secrets = secrets_in_use(job.settings.runtime.beam_args, list(job.settings.kubeflow.secrets))
    request = {"job": job.model_dump(mode="json"), "run_id": run_id, "steps": steps, "path": sys.path}
    with _child(request, lock) as child:
        for event in _events(child, secrets):
            if event["kind"] in ("result", "error", "end"):
                outcome[event["kind"]] = event
            elif listener:
                listener(event)
            if event["kind"] != "advance":
                _append(log, event["line"] if event["kind"] == "log" else json.dumps(event, ensure_ascii=False))
    if error := outcome.get("error"):
        raise InputError(error["message"]) if error["input"] else PipelineError(error["message"], log)
    if "end" not in outcome:
        hint = " The system may have run out of memory." if child.returncode == -signal.SIGKILL else ""
        raise PipelineError(f"The pipeline's process ended with status {child.returncode}.{hint}", log)
    return Result.model_validate(outcome["result"]["result"]) if "result" in outcome else None


@contextlib.contextmanager
def _child(request: dict[str, Any], lock: int) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**LEAN_MEMORY, **os.environ, progress.FOLLOWED: "1", "KERAS_BACKEND": "tensorflow"},
        pass_fds=[lock],
        start_new_session=True,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            print(json.dumps(request), file=child.stdin, flush=True)
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


def _events(child: "subprocess.Popen[str]", secrets: list[str]) -> Iterator[Event]:
    assert child.stdout
    for line in child.stdout:
        text, marked, payload = line.rstrip("\n").partition(progress.MARK)
        if text:
            yield {"kind": "log", "line": redact(text, secrets)}
        if marked:
            event = json.loads(payload)
            yield event | {key: redact(event[key], secrets) for key in ("message", "detail") if key in event}
            if event["kind"] in ("error", "end"):
                return


def _append(log: Path, line: str) -> None:
    with contextlib.suppress(OSError), log.open("a", encoding="utf-8", errors="replace") as file:
        print(line, file=file)  # on a full disk, the step's own error is the one to report
