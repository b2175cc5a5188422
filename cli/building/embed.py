"""`textmill embed`: train and publish word vectors."""

from typing import Annotated

from typer import Argument

from ...pipeline import make_job
from .. import options
from ..summary import run_and_report


def embed(
    corpus: Annotated[str, Argument(help="Raw text: a file, a folder, a glob, a table or tfds:NAME.")],
    out: options.Out,
    start_from: options.StartFrom = None,
    config: options.Config = None,
    assignments: options.Set = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    force: options.Force = False,
    no_push: options.NoPush = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Train word vectors, and publish them if they are fit to replace the served ones."""
    settings = options.settings_from(config, assignments, encoding, text_column, label_column)
    job = make_job("embed", out, settings, force=force, push=not no_push, data=corpus, start_from=start_from)
    run_and_report(job, as_json, verbose)
