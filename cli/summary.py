"""Runs a job and says how it ended."""

import os
from pathlib import Path

import typer

from ..config.job import Job
from ..config.messages import listing
from ..formats.records.verdict import ENDINGS
from ..pipeline.result import Result
from ..pipeline.runner.local import run_job
from .output import command, describe_metrics, print_json, say
from .steps import show_steps


def run_and_report(job: Job, as_json: bool, verbose: bool) -> None:
    report(run_with_progress(job, verbose), job, as_json)


def run_with_progress(job: Job, verbose: bool) -> Result:
    """Run a job, and show its steps on stderr."""
    with show_steps(verbose) as listener:
        return run_job(job, listener)


def report(result: Result, job: Job, as_json: bool) -> None:
    """Print a result, and exit with its status if it is a refusal."""
    if as_json:
        print_json(result.model_dump(mode="json", exclude_unset=True))
    else:
        describe(result, job)
    if result.exit_status:
        raise typer.Exit(result.exit_status)


def describe(result: Result, job: Job) -> None:
    """Print how a run ended, for people."""
    say(stderr=True)
    if result.rows and result.classes:
        say(f"Data     {_describe_data(result.rows, result.classes)}")
    if result.score:
        others = {name: value for name, value in result.metrics.items() if name != result.score.metric}
        say(f"Score    {result.score}, {describe_metrics(others)}, on {result.score.rows:,} test rows")
    elif result.words_per_second:
        say(f"Score    {describe_metrics(result.metrics | {'words_per_second': round(result.words_per_second)})}")
    for place, finding in enumerate(result.findings):
        say(f"{'' if place else 'Gate':<9}{finding}")
    ending = ENDINGS[result.outcome].format(result.version)
    say(f"Verdict  {ending}", "bold green" if result.blessed else "bold red")
    for reason in result.reasons:
        say(f"         - {reason}")
    kept = "" if result.outcome in ("published", "forced", "unchanged") else " is still served"
    say(f"Model    {_short(result.model_dir)}{kept}" if result.model_dir else "Model    none is served")
    say(f"Report   {_short(result.report)}")
    if result.best_settings:
        say(f"Settings {_short(result.best_settings)}")
    if result.outcome == "held":
        say(f"Next     {command('rollback', job.out, '--release', '--model', job.kind)}")
    elif result.outcome == "refused":
        say("Next     follow the advice above (--set KEY=VALUE gives a setting), or add --force to skip every check")
    elif result.model_dir:
        verb, argument = ("predict", "some text") if job.verb == "train" else ("neighbors", "WORD")
        say(f"Next     {command(verb, job.out, argument)}")


def _describe_data(rows: dict[str, int], classes: dict[str, int]) -> str:
    splits = ", ".join(f"{count:,} {split}" for split, count in rows.items() if count)
    largest_first = sorted(classes.items(), key=lambda item: -item[1])
    sizes = listing([f"{label!r} {count:,}" for label, count in largest_first], 3)
    return f"{sum(rows.values()):,} rows ({splits}) in {len(classes):,} classes ({sizes})"


def _short(path: Path) -> str:
    """The path, or the way to it from here if that is shorter."""
    return min(str(path), os.path.relpath(path), key=len)
