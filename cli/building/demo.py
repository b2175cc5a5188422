"""`textmill demo`: a tour, from raw text to predictions and a refused night, on data that is already installed."""

from pathlib import Path

from ...config.job import Job
from ...config.processes.importing import import_tensorflow_alone
from ...formats.vectors import WordVectors
from ...pipeline import make_job
from ...pipeline.workspace.layout import Workspace
from ...serving import load
from .. import options
from ..output import command, print_table, quiet_frameworks, say
from ..summary import describe, run_with_progress
from .demo_data import SWAPPED, write_demo_data

MODEL = "ngram"
"""What `auto` would choose here, after taking twice as long."""
WORD = "matrix"
TEXTS = [
    "Groups the elements of a PCollection by key, within each window.",
    "Applies dropout to the layer's inputs during training.",
    "Return a DataFrame indexed by the given column labels.",
    "Integrate a function over an interval by adaptive quadrature.",
    "Fit the estimator and score it by cross-validation.",
]


def demo(out: options.Out = Path("textmill-demo"), verbose: options.Verbose = False) -> None:
    """Learn which library a docstring comes from, and see the gate refuse a bad night. It downloads nothing."""
    Workspace.create(out)
    files = write_demo_data(out / "demo")
    say(f"Collected docstrings of five installed libraries in {files.table.parent}.")

    _run(make_job("embed", out, data=files.corpus), verbose)
    _show_command("neighbors", out, WORD)
    say(", ".join(word for word, _ in WordVectors.load(out).most_similar(WORD, topn=6)))

    _run(make_job("train", out, data=files.table, model=MODEL), verbose)
    say(f"\nThe next night, a faulty export swaps the labels {' and '.join(SWAPPED)}.")
    say("The test rows are swapped too, so the score alone will look as good as before.")
    _run(make_job("train", out, data=files.bad_night, model=MODEL), verbose)

    _show_command("predict", out, "TEXT...")
    with quiet_frameworks(verbose):
        import_tensorflow_alone()
        answers = load(out, "classifier").predict(TEXTS)
    rows = [(answer["label"], f"{answer['confidence']:.3f}", text) for answer, text in zip(answers, TEXTS, strict=True)]
    print_table(["label", "confidence", "text"], rows)


def _run(job: Job, verbose: bool) -> None:
    _show_command(job.verb, job.data, "--out", job.out, *(["--model", MODEL] if job.verb == "train" else []))
    describe(run_with_progress(job, verbose), job)


def _show_command(*words: object) -> None:
    say(f"\n$ {command(*words)}", "bold")
