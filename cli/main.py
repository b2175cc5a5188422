"""The `textmill` command. Verbs import the frameworks only when they run, so that help and mistakes answer at once."""

import io
import signal
import sys
import traceback

import typer

from ..config.errors import InputError, PipelineError
from . import kubeflow
from .analogy import analogy
from .audit import audit
from .clean import clean
from .demo import demo
from .embed import embed
from .evaluate import evaluate
from .explain import explain
from .init import init
from .neighbors import neighbors
from .output import say
from .predict import predict
from .rollback import rollback
from .runs import runs
from .serve import serve
from .train import train

app = typer.Typer(
    help="Turn text files into gated, served models. Start with: textmill demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
VERBS = (demo, train, embed, predict, evaluate, explain, audit, neighbors, analogy, runs, rollback, clean, serve, init)
for verb in VERBS:
    app.command()(verb)
app.add_typer(kubeflow.app, name="kubeflow")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale's encoding may lack a label's letters
    try:
        app()
    except InputError as error:
        _fail(error.message, 2)
    except PipelineError as error:
        _fail(f"A step failed. {error}", 1)
    except OSError as error:
        _fail(
            f"{error.strerror}{f': {error.filename}' if error.filename else ''}." if error.strerror else str(error), 2
        )
    except Exception as error:
        _fail(f"{type(error).__name__}: {error}\nThis is a fault in textmill; --verbose shows where.", 1)


def _fail(message: str, status: int) -> None:
    if "--verbose" in sys.argv:
        traceback.print_exc()
    say(f"Error: {message}", "red", stderr=True)
    sys.exit(status)
