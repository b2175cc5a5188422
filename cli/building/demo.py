"""`textmill demo`: a whole tour, from raw text to predictions, on data that is already installed."""

from pathlib import Path

from ...pipeline import make_job
from ...pipeline.workspace.layout import Workspace
from ...serving import load
from .. import options
from ..output import command, print_table, quiet_frameworks, say
from ..summary import run_and_report
from .demo_data import write_demo_data

TEXTS = [
    "Groups the elements of a PCollection by key, within each window.",
    "Applies dropout to the layer's inputs during training.",
    "Return a DataFrame indexed by the given column labels.",
    "Integrate a function over an interval by adaptive quadrature.",
    "Fit the estimator and score it by cross-validation.",
]


def demo(out: options.Out = Path("textmill-demo"), verbose: options.Verbose = False) -> None:
    """Learn which library a docstring comes from. It downloads nothing."""
    Workspace.create(out)
    table, corpus = write_demo_data(out / "demo")
    say(f"Collected docstrings of five installed libraries in {table.parent}.")
    say(f"\n$ {command('embed', corpus, '--out', out)}", "bold")
    run_and_report(make_job("embed", out, data=corpus), as_json=False, verbose=verbose)
    say(f"\n$ {command('train', table, '--vectors', out, '--out', out)}", "bold")
    run_and_report(make_job("train", out, data=table, vectors=out), as_json=False, verbose=verbose)
    say(f"\n$ {command('predict', out)} TEXT...", "bold")
    with quiet_frameworks(verbose):
        answers = load(out, "classifier").predict(TEXTS)
    rows = [(answer["label"], f"{answer['confidence']:.3f}", text) for answer, text in zip(answers, TEXTS, strict=True)]
    print_table(["label", "confidence", "text"], rows)
