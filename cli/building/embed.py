from typing import Annotated

from typer import Argument

from ...pipeline import make_job
from .. import options as o
from ..summary import run_and_report


def embed(
    corpus: Annotated[str, Argument(help="Raw text: a file, a folder, a glob, a table or tfds:NAME.")],
    out: o.Out,
    config: o.Config = None,
    assignments: o.Set = None,
    encoding: o.Encoding = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    force: o.Force = False,
    no_push: o.NoPush = False,
    as_json: o.Json = False,
    verbose: o.Verbose = False,
) -> None:
    """Train word vectors, and publish them if they are fit to replace the served ones."""
    settings = o.settings_from(config, assignments, encoding, text_column, label_column)
    run_and_report(make_job("embed", out, settings, force=force, push=not no_push, data=corpus), as_json, verbose)
