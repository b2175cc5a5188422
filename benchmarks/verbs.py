"""The time of every verb from a cold start, and of every Python call.

    python benchmarks/verbs.py DATA [small] [large] [demo]

The rows are those of GoEmotions that have one label, on which no speed was tuned. `small` trains on 1,000 of them and
answers as many. `large` trains on all 36,000, and answers ten times as many.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from measuring import TEXTMILL, Measured, measure, read_csv, train, write_csv
from server_load import built_in_server

import textmill

Answer = TypeVar("Answer")
GROWTH = 1.05
"""Of the data, from the first night to the second."""
IMPORTS = 3


def show(name: str, run: Measured) -> Measured:
    print(f"  {name:36}{run.seconds:8.2f} s{run.peak_mb:7,.0f} MB", flush=True)
    return run


def timed(name: str, call: Callable[[], Answer]) -> Answer:
    start = time.perf_counter()
    answer = call()
    print(f"  {name:36}{time.perf_counter() - start:9.3f} s", flush=True)
    return answer


def sweep(data: Path, out: Path, count: int | None, copies: int, explained_texts: int) -> None:
    """Train on `count` rows or all, and answer so many `copies` of those, each numbered so that it is a new text."""
    every_row = [row for row in zip(*read_csv(data / "goemotions/train.csv"), strict=True) if "|" not in row[1]]
    rows = every_row[: count or int(len(every_row) / GROWTH)]
    table, workspace = write_csv(out / "rows.csv", rows), out / "model"
    traffic = [(f"{text} {copy}", label) for copy in range(copies) for text, label in every_row[-len(rows) :]]
    traffic_file, texts = write_csv(out / "traffic.csv", traffic), [text for text, _ in traffic]
    print(f"{len(rows):,} rows to train on, and {len(traffic):,} to answer")

    imports = [measure(sys.executable, "-c", "import tensorflow").seconds for _ in range(IMPORTS)]
    first = show("train", train(table, workspace, "--force"))
    print(
        f"  {first.seconds / statistics.median(imports):.1f}x `import tensorflow`, {statistics.median(imports):.2f} s"
    )
    show("train, with nothing changed", train(table, workspace, "--force"))
    write_csv(table, every_row[: round(len(rows) * GROWTH)])
    show("train, with 5% more rows", train(table, workspace, "--force"))
    time_verbs(workspace, table, traffic_file, " ".join(texts[:explained_texts]))
    time_calls(workspace, rows, texts)


def time_verbs(workspace: Path, table: Path, traffic: Path, text: str) -> None:
    out = workspace.parent
    commands = {
        "--help": ["--help"],
        "init": ["init", out / "textmill.yaml"],
        "embed": ["embed", table, "--out", workspace, "--force"],
        "predict, one text": ["predict", workspace, "a fine film"],
        "predict --input --output": ["predict", workspace, "--input", traffic, "--output", out / "answers.csv"],
        "evaluate": ["evaluate", workspace, traffic],
        f"explain, {len(text.split()):,} words": ["explain", workspace, text],
        "audit": ["audit", workspace],
        "suggest": ["suggest", workspace, traffic],
        "monitor": ["monitor", workspace, traffic],
        "neighbors": ["neighbors", workspace, "good"],
        "analogy": ["analogy", workspace, "good", "best", "bad"],
        "runs": ["runs", workspace],
        "rollback": ["rollback", workspace],
        "repair": ["repair", workspace],
        "clean": ["clean", workspace],
        "kubeflow compile": ["kubeflow", "compile", "rows.csv", "--out", "model", "--output", out / "pipeline.yaml"],
    }
    for name, words in commands.items():
        show(name, measure(TEXTMILL, *words, statuses=(0, 3)))

    def start_server() -> None:
        with built_in_server(workspace):
            pass

    timed("serve, until it answers", start_server)


def time_calls(workspace: Path, rows: list[tuple[str, str]], texts: list[str]) -> None:
    import tensorflow  # noqa: F401  so that its import is not counted

    classifier = timed("load", lambda: textmill.load(workspace))
    timed("predict, the first text", lambda: classifier.predict(texts[:1]))
    timed("predict, the second text", lambda: classifier.predict(texts[1:2]))
    timed("predict, all", lambda: classifier.predict(texts))
    timed("answer, all", lambda: classifier.answer(texts))
    embeddings = timed("load, embeddings", lambda: textmill.load(workspace, "embeddings"))
    timed("Embeddings.embed, all", lambda: embeddings.embed(texts))
    vectors = timed("WordVectors.load", lambda: textmill.WordVectors.load(workspace))
    timed("most_similar", lambda: vectors.most_similar("good"))
    estimator = timed("TextClassifier.fit", lambda: textmill.TextClassifier().fit(*map(list, zip(*rows, strict=True))))
    timed("TextClassifier.predict_proba, all", lambda: estimator.predict_proba(texts))


if __name__ == "__main__":
    suites: dict[str, Callable[[Path, Path], object]] = {
        "small": lambda data, out: sweep(data, out, count=1000, copies=1, explained_texts=1),
        "large": lambda data, out: sweep(data, out, count=None, copies=10, explained_texts=200),
        "demo": lambda _, out: show("demo", measure(TEXTMILL, "demo", "--out", out)),
    }
    for suite in sys.argv[2:] or suites:
        with tempfile.TemporaryDirectory() as scratch:
            suites[suite](Path(sys.argv[1]), Path(scratch))
