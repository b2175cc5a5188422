"""`textmill kubeflow`. Its verbs load kfp only when they run."""

import contextlib
import dataclasses
import functools
import importlib.util
import inspect
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ...config.errors import InputError
from ...config.job import Job
from ...config.processes.importing import lasting_imports
from ...config.sections.kubeflow import LOCAL_IMAGE
from ...config.settings import Settings
from ...kubeflow import checks, cron, placement
from ...kubeflow.server_version import ServerVersion
from ...pipeline import make_job
from .. import options
from ..output import command, print_json, print_table, quiet_frameworks, say
from ..steps import show_steps
from ..summary import report

DEFAULT_FILE = Path("pipeline.yaml")
TRAIN_ONLY = ("test", "validation", "vectors", "corpus", "unlabelled", "model", "encoder", "search", "max_size")

app = typer.Typer(help="Run the pipeline on Kubeflow Pipelines, once or on a schedule.", no_args_is_help=True)


@dataclasses.dataclass
class JobArguments:
    """The arguments of `train` and `embed`, which the three verbs share."""

    data: Annotated[str | None, Argument(help="Labelled texts or, with --embed, a corpus, as pods see it.")] = None
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="The workspace, on the shared volume.")] = None
    embed: Annotated[bool, Option("--embed", help="Do what `textmill embed` does, in place of `train`.")] = False
    test: options.Test = None
    validation: options.Validation = None
    model: options.Model = None
    encoder: options.Encoder = None
    vectors: options.Vectors = None
    corpus: options.Corpus = None
    unlabelled: options.Unlabelled = None
    search: options.Search = None
    max_size: options.MaxSize = None
    start_from: options.StartFrom = None
    config: options.Config = None
    assignments: options.Set = None
    encoding: options.Encoding = None
    text_column: options.TextColumn = None
    label_column: options.LabelColumn = None
    force: options.Force = False
    no_push: options.NoPush = False
    as_json: options.Json = False
    verbose: options.Verbose = False

    def settings(self) -> Settings:
        return options.settings_from(self.config, self.assignments, self.encoding, self.text_column, self.label_column)

    def job(self) -> Job:
        """The job that these arguments describe, as its pods see it."""
        if not self.data or not self.out:
            raise InputError("Give DATA and --out DIR, as for `textmill train`.")
        train_only = {name: getattr(self, name) for name in TRAIN_ONLY}
        given = [f"--{name.replace('_', '-')}" for name, value in train_only.items() if value]
        if self.embed and given:
            raise InputError(f"--embed trains no classifier. Leave out {' and '.join(given)}.")
        if self.start_from and not self.embed:
            raise InputError("--from continues word vectors. Add --embed.")
        fields = {
            "data": self.data,
            "start_from": self.start_from,
            "force": self.force,
            "push": not self.no_push,
            **train_only,
        }
        return placement.place(make_job("embed" if self.embed else "train", self.out, self.settings(), **fields))


def _verb(name: str) -> Callable[[Callable[..., None]], None]:
    """A decorator that registers a verb whose first parameter is a JobArguments.

    typer reads options from one flat signature, so the verb is wrapped in a function that has both sets.
    """
    shared = inspect.signature(JobArguments).parameters

    def register(function: Callable[..., None]) -> None:
        @functools.wraps(function)
        def flat(**given: Any) -> None:
            if not all(map(importlib.util.find_spec, ("kfp", "kfp_server_api"))):
                raise InputError("This needs the kubeflow extra. In textmill's checkout: pip install '.[kubeflow]'")
            arguments = JobArguments(**{key: given.pop(key) for key in shared})
            function(arguments, **given)

        _, *own = inspect.signature(function).parameters.values()
        parameters = [*shared.values(), *own]
        flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name)(flat)

    return register


@contextlib.contextmanager
def _compiled(job: Job, server: ServerVersion, verbose: bool) -> Iterator[tuple[Path, list[str]]]:
    """Compile the job into a temporary file. Gives the file, and the names of its steps."""
    settings = job.settings.kubeflow
    if settings.image == LOCAL_IMAGE:
        say(f"Note: the cluster must have the image {LOCAL_IMAGE}. Name your own with kubeflow.image.", stderr=True)
    for path in placement.off_volume(job):
        say(f"Note: {path} is not on the volume at {settings.mount_path}, so the image must hold it.", stderr=True)
    with tempfile.TemporaryDirectory() as folder:
        with quiet_frameworks(verbose):
            with lasting_imports():
                from ...kubeflow.compiler import write_pipeline

            file = Path(folder, "pipeline.yaml")
            steps = write_pipeline(job, file, server)
        yield file, steps


@_verb("compile")
def compile_pipeline(
    arguments: JobArguments,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write it.")] = DEFAULT_FILE,
) -> None:
    """Write the pipeline as a file to upload."""
    job = arguments.job()
    server = ServerVersion.parse(job.settings.kubeflow.server_version)
    with _compiled(job, server, arguments.verbose) as (file, steps):
        shutil.copyfile(file, output)
    settings, parameters = job.settings.kubeflow, placement.parameters(job)
    if arguments.as_json:
        print_json({"pipeline": str(output), "name": settings.name, "steps": steps, "parameters": parameters})
        return
    say(f"Wrote {output}: {len(steps)} tasks, which mount the volume {settings.volume} at {settings.mount_path}.")
    print_table(["parameter", "default"], parameters.items())


@_verb("run")
def run(arguments: JobArguments) -> None:
    """Submit one run and follow it. The exit status is that of a local run."""
    job = arguments.job()
    from ...kubeflow import client, runs

    with (
        client.connect(job.settings.kubeflow) as connection,
        _compiled(job, connection.version, arguments.verbose) as (file, steps),
    ):
        run_id = runs.submit(connection, file)
        url = f"{job.settings.kubeflow.host}/#/runs/details/{run_id}"
        say(f"Following {url}\nThe run goes on if you stop this command.", stderr=True)
        outcome = runs.follow(connection, run_id, steps, lambda step, state: say(f"  {step:<19}{state}", stderr=True))
    if arguments.as_json:
        print_json({"run_id": run_id, "url": url, **dataclasses.asdict(outcome)})
    else:
        say(outcome.message, "bold red" if outcome.exit_status else "bold green")
    raise typer.Exit(outcome.exit_status)


@_verb("schedule")
def schedule(
    arguments: JobArguments,
    line: Annotated[str | None, Option("--cron", metavar="LINE", help='When to run, such as "0 3 * * *".')] = None,
    listing: Annotated[bool, Option("--list", help="List the schedules.")] = False,
    remove: Annotated[str | None, Option(metavar="NAME", help="Remove the schedule of this name.")] = None,
) -> None:
    """Create or update the workspace's recurring run. Or list them, or remove one."""
    if sum(map(bool, (line, listing, remove))) != 1:
        raise InputError('Give one of --cron "0 3 * * *", --list and --remove NAME.')
    kubeflow_line = cron.to_kubeflow(line) if line else ""
    job = arguments.job() if line else None
    settings = job.settings if job else arguments.settings()
    from ...kubeflow import client, schedules

    with client.connect(settings.kubeflow) as connection:
        if job:
            with _compiled(job, connection.version, arguments.verbose) as (file, _):
                action, made = schedules.put(connection, file, kubeflow_line)
            found = [made]
        elif remove:
            action, found = schedules.remove(connection, remove)
            if not found:
                raise InputError(f"No schedule is named {remove}. See: {command('kubeflow', 'schedule', '--list')}")
        else:
            action, found = "listed", schedules.find(connection)
    if action == "paused":
        say("Removing it would stop its run. It starts no more; remove it again when that run ends.", stderr=True)
    rows = [{key: getattr(one, key) for key in ("name", "cron", "enabled", "id")} for one in found]
    if arguments.as_json:
        print_json({"action": action, "schedules": rows})
    elif listing and rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    else:
        say(f"{action.capitalize()}: {found[0].name}, at {found[0].cron}" if found else "There are no schedules.")


@app.command(hidden=True)
def task(
    step: str,
    job: Annotated[str, Option()],
    run_id: Annotated[str, Option()],
    parameter: Annotated[list[str], Option(metavar="NAME=PATH")],
    verdict_file: Path | None = None,
    executor_input: str = "",
) -> None:
    """What a pod of a compiled pipeline runs."""
    from ...kubeflow.outputs import write_outputs
    from ...kubeflow.task import run_task

    placed = placement.decode(job, dict(given.split("=", 1) for given in parameter))
    with show_steps(verbose=True) as listener:
        result = run_task(placed, run_id, step, listener)
    if result and verdict_file:
        write_outputs(result, executor_input, verdict_file)
    if result and step == checks.VERDICT:
        report(result, placed, as_json=False)
