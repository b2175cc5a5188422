"""The `textmill` command. Verbs import the frameworks only when they run, so that help and mistakes answer at once."""

import io
import os
import signal
import sys
import traceback
from typing import Annotated

import typer

from .. import __version__
from ..config.errors import InputError, PipelineError, StorageError
from ..config.processes import hardware
from .building.demo import demo
from .building.embed import embed
from .building.init import init
from .building.train import train
from .operating import kubeflow
from .operating.clean import clean
from .operating.monitor import monitor
from .operating.repair import repair
from .operating.rollback import rollback
from .operating.runs import runs
from .operating.serve import serve
from .output import say
from .querying.analogy import analogy
from .querying.audit import audit
from .querying.evaluate import evaluate
from .querying.explain import explain
from .querying.neighbors import neighbors
from .querying.predict import predict
from .querying.suggest import suggest
from .repeats import RefusesRepeats

app = typer.Typer(
    help="Turn text files into gated, served models. Start with: textmill demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
BUILDING = (demo, train, embed, init)
QUERYING = (predict, evaluate, explain, audit, suggest, neighbors, analogy)
OPERATING = (runs, monitor, rollback, clean, repair, serve)
for verb in (*BUILDING, *QUERYING, *OPERATING):
    app.command()(verb)
app.add_typer(kubeflow.app, name="kubeflow")
for command in (*app.registered_commands, *kubeflow.app.registered_commands):
    command.cls = RefusesRepeats


def _print_version(asked: bool) -> None:
    if asked:
        print(f"textmill {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Read the options that come before a verb, and limit its share of the machine."""
    os.environ.update(hardware.thread_limits())
    if context.invoked_subcommand in {verb.__name__ for verb in (*QUERYING, *OPERATING)}:
        os.environ.update(hardware.NO_GPUS)


def main() -> None:
    """Run a verb, and turn any error into a message and an exit status: 2 for bad input, 1 for a fault of ours."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale's encoding may lack a label's letters
    try:
        app()
    except InputError as error:
        _fail(error.message, 2)
    except PipelineError as error:
        _fail(f"A step failed. {error}", 1)
    except StorageError as error:
        _fail(str(error), 1)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        _fail(f"{error.strerror}{where}." if error.strerror else str(error), 2)
    except Exception as error:
        _fail(f"{type(error).__name__}: {error}\nThis is a fault in textmill; --verbose shows where.", 1)


def _fail(message: str, status: int) -> None:
    if "--verbose" in sys.argv:
        traceback.print_exc()
    say(f"Error: {message}", "red", stderr=True)
    sys.exit(status)
