"""`textmill train`: train and publish a classifier."""

from typing import Annotated, Any

from typer import Argument

from ...pipeline import make_job
from .. import options
from ..summary import run_and_report


def train(
    data: Annotated[str, Argument(help="Labelled texts: a table, a folder, a glob or tfds:NAME.")],
    out: options.Out,
    test: options.Test = None,
    validation: options.Validation = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    corpus: options.Corpus = None,
    unlabelled: options.Unlabelled = None,
    search: options.Search = None,
    max_size: options.MaxSize = None,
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
    """Train a classifier, and publish it if it is fit to replace the served one."""
    settings = options.settings_from(config, assignments, encoding, text_column, label_column)
    given: dict[str, Any] = {"data": data, "test": test, "validation": validation, "unlabelled": unlabelled}
    given |= {"model": model, "encoder": encoder, "vectors": vectors, "corpus": corpus}
    job = make_job("train", out, settings, force=force, push=not no_push, search=search, max_size=max_size, **given)
    run_and_report(job, as_json, verbose)
