"""Whole commands: beside stock TFX, and from a cold start.

python benchmarks/commands.py DATA [stock] [verbs]
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

from measuring import TEXTMILL, Measured, measure, read_csv, train, write_csv

from textmill import pipeline

HERE = Path(__file__).parent


def show(name: str, run: Measured, more: str = "") -> Measured:
    print(f"{name:44}{run.seconds:8.2f} s{run.peak_mb:7,.0f} MB  {more}", flush=True)
    return run


def stock(data: Path, out: Path) -> None:
    for name in ("mr", "imdb"):
        rows = [row for split in ("train", "test") for row in zip(*read_csv(data / name / f"{split}.csv"), strict=True)]
        random.Random(0).shuffle(rows)
        table = write_csv(out / name / "rows.csv", ((text, str(int(label in ("pos", "1")))) for text, label in rows))
        ours = train(table, out / f"{name}-ours", "--config", HERE / "stock-tfx.yaml")
        show(f"{name}: textmill", ours, f"accuracy {ours.json['metrics']['accuracy']:.3f}")
        theirs = measure(sys.executable, HERE / "stock_tfx/run.py", table.parent, out / f"{name}-stock")
        score = next(json.loads(line) for line in theirs.output.splitlines() if line.startswith('{"accuracy"'))
        show(
            f"{name}: stock TFX", theirs, f"accuracy {score['accuracy']:.3f}; {theirs.seconds / ours.seconds:.1f}x ours"
        )


def verbs(data: Path, out: Path) -> None:
    table, test, workspace = data / "sst2/train.csv", data / "sst2/test.csv", out / "verbs"
    show("import tensorflow", measure(sys.executable, "-c", "import tensorflow"))
    show("import the pipeline's code", measure(sys.executable, "-c", "import textmill.pipeline.runner.nodes"))
    show("train, 7,792 rows", train(table, workspace))
    show("train again", train(table, workspace))
    start = time.perf_counter()
    pipeline.train(table, workspace)
    show("train again, from Python", Measured(time.perf_counter() - start, float("nan"), ""))
    show("train --model ngram", train(table, workspace, "--model", "ngram", "--set", "runtime.seed=1", "--force"))
    commands = [
        ["--help"],
        ["embed", table, "--out", workspace],
        ["predict", workspace, "a fine film"],
        ["predict", workspace, "--input", test],
        ["evaluate", workspace, test],
        ["explain", workspace, "a fine film"],
        ["audit", workspace],
        ["neighbors", workspace, "good"],
        ["analogy", workspace, "good", "best", "bad"],
        ["runs", workspace],
        ["rollback", workspace],
        ["clean", workspace],
        ["init", out / "textmill.yaml"],
    ]
    for words in commands:
        show(" ".join(str(word) for word in words if not isinstance(word, Path)), measure(TEXTMILL, *words))


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (stock, verbs)}
    with tempfile.TemporaryDirectory() as scratch:
        for suite in sys.argv[2:] or suites:
            suites[suite](Path(sys.argv[1]), Path(scratch))
