"""Runs a job and says how it ended."""

import os
from pathlib import Path

import typer

from ..config.job import Job
from ..formats.records.verdict import ENDINGS
from ..pipeline.result import Result
from ..pipeline.runner.local import run_job
from .output import command, describe_metrics, print_json, say
from .steps import show_steps


def run_and_report(job: Job, as_json: bool, verbose: bool) -> Result:
    with show_steps(verbose) as listener:
        result = run_job(job, listener)
    report(result, job, as_json)
    return result


def report(result: Result, job: Job, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json", exclude_unset=True))
    else:
        _describe(result, job)
    if result.exit_status:
        raise typer.Exit(result.exit_status)


def _describe(result: Result, job: Job) -> None:
    say(stderr=True)
    if result.rows and result.metrics:
        say(f"Score    {describe_metrics(result.metrics)}, on {result.rows['test']:,} test rows")
    elif result.words_per_second:
        say(f"Score    {describe_metrics(result.metrics | {'words_per_second': round(result.words_per_second)})}")
    ending = ENDINGS[result.outcome].format(result.version)
    say(f"Verdict  {ending}", "bold green" if result.blessed else "bold red")
    for reason in result.reasons:
        say(f"         - {reason}")
    kept = "" if result.outcome in ("published", "forced", "unchanged") else " is still served"
    say(f"Model    {_short(result.model_dir)}{kept}" if result.model_dir else "Model    none is served")
    say(f"Report   {_short(result.report)}")
    if result.outcome == "held":
        say(f"Next     {command('rollback', job.out, '--release', '--model', job.kind)}")
    elif result.outcome == "refused":
        say("Next     fix the cause and run again, or add --force to publish anyway")
    elif result.model_dir:
        verb, argument = ("predict", "some text") if job.verb == "train" else ("neighbors", "WORD")
        say(f"Next     {command(verb, job.out, argument)}")


def _short(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
