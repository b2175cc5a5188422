from pathlib import Path

from ...pipeline import make_job
from ...pipeline.workspace.layout import Workspace
from ...serving import load
from .. import options as o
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


def demo(out: o.Out = Path("textmill-demo"), verbose: o.Verbose = False) -> None:
    """Learn which library a docstring comes from. It downloads nothing."""
    table, corpus = write_demo_data(Workspace.create(out).root / "demo")
    table, corpus = (out / "demo" / path.name for path in (table, corpus))
    say(f"Collected docstrings of five installed libraries in {table.parent}.")
    say(f"\n$ {command('embed', corpus, '--out', out)}", "bold")
    run_and_report(make_job("embed", out, data=corpus), as_json=False, verbose=verbose)
    say(f"\n$ {command('train', table, '--vectors', out, '--out', out)}", "bold")
    run_and_report(make_job("train", out, data=table, vectors=out), as_json=False, verbose=verbose)
    say(f"\n$ {command('predict', out)} TEXT...", "bold")
    with quiet_frameworks(verbose):
        answers = load(out).predict(TEXTS)
    rows = ((a["label"], f"{a['confidence']:.3f}", text) for a, text in zip(answers, TEXTS, strict=True))
    print_table(["label", "confidence", "text"], rows)
