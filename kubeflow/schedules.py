"""Recurring runs: at most one for each name, and never two of its runs at once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import cron
from .client import Client
from .runs import ENDED

DESCRIPTION_PREFIX = "Made by textmill"
"""Starts the description of our recurring runs. No others are listed or touched."""
PAGE_SIZE = 100


@dataclass(frozen=True)
class Schedule:
    """One of our recurring runs. Its `cron` has the usual five fields."""

    name: str
    cron: str
    enabled: bool
    id: str
    description: str
    experiment_id: str


def find(client: Client, name: str | None = None) -> list[Schedule]:
    """Our schedules, or those with this name.

    Every experiment of the namespace is searched, so that a change of experiment leaves no second schedule behind.
    """
    return [schedule for schedule in _our_schedules(client) if name in (None, schedule.name)]


def put(client: Client, pipeline: Path, line: str) -> tuple[str, Schedule]:
    """Make this pipeline, at a `line` from `cron.to_kubeflow`, the one schedule with the settings' name.

    Returns `created`, `updated` or `unchanged`, with the schedule.
    """
    settings = client.settings
    # A digest in the description tells the next call whether anything has changed.
    wanted = repr([pipeline.read_bytes(), line, settings.experiment, settings.service_account])
    description = f"{DESCRIPTION_PREFIX} ({hashlib.sha256(wanted.encode()).hexdigest()[:12]})"
    old = find(client, settings.name)
    enabled = [schedule for schedule in old if schedule.enabled]
    if [schedule.description for schedule in enabled] == [description]:
        _delete_idle(client, [schedule for schedule in old if not schedule.enabled])
        return "unchanged", enabled[0]

    # The API cannot edit a recurring run. The old one pauses, so that both never fire, and resumes if this fails.
    experiment = client.experiment_id()
    paused = []
    try:
        for schedule in enabled:
            client.disable_recurring_run(schedule.id)
            paused.append(schedule)
        created = client.create_recurring_run(
            experiment,
            settings.name,
            description,
            cron_expression=line,
            max_concurrency=1,
            no_catchup=True,
            pipeline_package_path=str(pipeline),
            service_account=settings.service_account,
        )
    except BaseException:
        for schedule in paused:
            client.enable_recurring_run(schedule.id)
        raise
    _delete_idle(client, old)
    new = Schedule(
        created.display_name, cron.from_kubeflow(line), True, created.recurring_run_id, description, experiment
    )
    return "updated" if old else "created", new


def remove(client: Client, name: str) -> tuple[str, list[Schedule]]:
    """Delete the schedules with this name. Returns `removed` with them, or `paused` with those that must stay."""
    found = find(client, name)
    for schedule in found:
        if schedule.enabled:
            client.disable_recurring_run(schedule.id)
    busy = _delete_idle(client, found)
    return ("paused", [replace(schedule, enabled=False) for schedule in busy]) if busy else ("removed", found)


def _delete_idle(client: Client, paused: list[Schedule]) -> list[Schedule]:
    """Delete paused schedules, but not one whose run the server would stop. Those are returned, for a later call."""
    busy = [schedule for schedule in paused if not client.version.spares_runs and _is_running(client, schedule)]
    for schedule in paused:
        if schedule not in busy:
            client.delete_schedule(schedule.id)
    return busy


def _is_running(client: Client, schedule: Schedule) -> bool:
    """Whether its latest run is under way. It has only one at a time."""
    page_token = ""
    while True:
        page = client.list_runs(page_token, PAGE_SIZE, "created_at desc", schedule.experiment_id)
        if own := [run for run in page.runs or [] if run.recurring_run_id == schedule.id]:
            return own[0].state not in ENDED
        if not (page_token := page.next_page_token):
            return False


def _our_schedules(client: Client) -> Iterator[Schedule]:
    namespace = client.settings.namespace or client.get_user_namespace() or None
    page_token = ""
    while True:
        page = client.list_recurring_runs(page_token=page_token, page_size=PAGE_SIZE, namespace=namespace)
        for run in page.recurring_runs or []:
            if (run.description or "").startswith(DESCRIPTION_PREFIX):
                line = run.trigger.cron_schedule.cron if run.trigger and run.trigger.cron_schedule else ""
                enabled = run.status == "ENABLED"
                yield Schedule(
                    run.display_name,
                    cron.from_kubeflow(line),
                    enabled,
                    run.recurring_run_id,
                    run.description,
                    run.experiment_id,
                )
        if not (page_token := page.next_page_token):
            return
