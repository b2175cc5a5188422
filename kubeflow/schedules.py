"""Recurring runs: at most one for each name, and never two of its runs at once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import cron
from .client import Client

MARK = "Made by textmill"
"""Starts the description of our recurring runs. No others are listed or touched."""
PAGE = 100


@dataclass(frozen=True)
class Schedule:
    name: str
    cron: str
    enabled: bool
    id: str
    description: str


def find(client: Client, name: str | None = None) -> list[Schedule]:
    """In every experiment of the namespace, so that a change of experiment leaves no second schedule behind."""
    return [schedule for schedule in _ours(client) if name in (None, schedule.name)]


def put(client: Client, pipeline: Path, line: str) -> tuple[str, Schedule]:
    """`line` is in Kubeflow's form. Returns `created`, `updated` or `unchanged`, with the schedule."""
    settings = client.settings
    wanted = repr([pipeline.read_bytes(), line, settings.experiment, settings.service_account])
    description = f"{MARK} ({hashlib.sha256(wanted.encode()).hexdigest()[:12]})"
    old = find(client, settings.name)
    if len(old) == 1 and old[0].enabled and old[0].description == description:
        return "unchanged", old[0]

    # The API cannot edit a recurring run. The old one pauses, so that both never fire, and resumes if this fails.
    experiment, paused = client.experiment_id(), []
    try:
        for schedule in (schedule for schedule in old if schedule.enabled):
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
    for schedule in old:
        client.delete_recurring_run(schedule.id)
    new = Schedule(created.display_name, cron.from_kubeflow(line), True, created.recurring_run_id, description)
    return "updated" if old else "created", new


def remove(client: Client, name: str) -> list[Schedule]:
    found = find(client, name)
    for schedule in found:
        client.delete_recurring_run(schedule.id)
    return found


def _ours(client: Client) -> Iterator[Schedule]:
    namespace, token = client.settings.namespace or client.get_user_namespace() or None, ""
    while True:
        page = client.list_recurring_runs(page_token=token, page_size=PAGE, namespace=namespace)
        for run in page.recurring_runs or []:
            if (run.description or "").startswith(MARK):
                line = run.trigger.cron_schedule.cron if run.trigger and run.trigger.cron_schedule else ""
                enabled = run.status == "ENABLED"
                yield Schedule(
                    run.display_name, cron.from_kubeflow(line), enabled, run.recurring_run_id, run.description
                )
        if not (token := page.next_page_token):
            return
