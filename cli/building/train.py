from typing import Annotated

from typer import Argument

from ...pipeline import make_job
from .. import options as o
from ..summary import run_and_report


def train(
    data: Annotated[str, Argument(help="Labelled texts: a table, a folder, a glob or tfds:NAME.")],
    out: o.Out,
    test: o.Test = None,
    validation: o.Validation = None,
    model: o.Model = None,
    vectors: o.Vectors = None,
    corpus: o.Corpus = None,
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
    """Train a classifier, and publish it if it is fit to replace the served one."""
    settings = o.settings_from(config, assignments, encoding, text_column, label_column)
    sources = {"data": data, "test": test, "validation": validation, "vectors": vectors, "corpus": corpus}
    job = make_job("train", out, settings, model=model, force=force, push=not no_push, **sources)
    run_and_report(job, as_json, verbose)
