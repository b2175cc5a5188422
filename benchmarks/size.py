"""What `--max-size` costs in accuracy and time, beside the full model and fastText's autotune.

    python benchmarks/size.py DATA SUITE [SET...] [--limits SIZE...] [--keep DIR]

Suites: default, encoder (frozen MiniLM), fasttext (3 minutes of autotune for 1 MB).
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from measuring import read_csv, train
from peers import autotuned_fasttext
from sklearn.metrics import accuracy_score

from textmill.serving import load

SETS = ["mr", "banking77", "imdb"]
FROZEN_MINILM = ["--encoder", "sentence-transformers/all-MiniLM-L6-v2", "--set", "encoder.fine_tune=false"]
OPTIONS = {"goemotions": ["--set", "data.label_separator=|"]}
AUTOTUNE_SECONDS = 180
TIMED_TEXTS, TIMED_CALLS, ROUNDS = 500, 100, 3


def serving_speed(version: Path, texts: list[str]) -> str:
    """The best of a few rounds, for one text at a time and for many."""
    classifier, latencies, rates = load(version), [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for text in texts[:TIMED_CALLS]:
            classifier.answer([text])
        middle = time.perf_counter()
        classifier.answer(texts)
        latencies.append((middle - start) / TIMED_CALLS)
        rates.append(len(texts) / (time.perf_counter() - middle))
    return f"{1000 * min(latencies):.2f} ms a text, {max(rates):,.0f} texts/s"


def compare(data: Path, out: Path, limits: list[str], *options: object) -> None:
    """Train under each limit in one workspace, so that only the trainer and the gate run again. `none` sets none."""
    texts = random.Random(0).sample(read_csv(data / "test.csv")[0], TIMED_TEXTS)
    for limit in limits:
        limited = [] if limit == "none" else ["--max-size", limit]
        run = train(data / "train.csv", out, "--test", data / "test.csv", "--force", *limited, *options)
        version, metrics = Path(run.json["model_dir"]), run.json["metrics"]
        size = sum(file.stat().st_size for file in version.rglob("*") if file.is_file())
        metric = "micro_f1" if "micro_f1" in metrics else "accuracy"
        scores = f"{metric} {metrics[metric]:.4f}, calibration error {metrics['calibration_error']:.3f}"
        costs = f"{run.seconds:.0f} s, {run.peak_mb:.0f} MB of memory, {serving_speed(version, texts)}"
        ending = f"{run.json['model']}, {run.json['outcome']}, {costs}"
        print(f"{data.name:11} {limit:6} {size:11,} bytes  {scores}  {ending}", flush=True)


def default(data: Path, out: Path, sets: list[str], limits: list[str] | None) -> None:
    for name in sets or SETS:
        compare(data / name, out / name, limits or ["none", "1MB"], *OPTIONS.get(name, []))


def encoder(data: Path, out: Path, sets: list[str], limits: list[str] | None) -> None:
    for name in sets or ["banking77"]:
        compare(data / name, out / f"{name}-encoder", limits or ["none", "30MB", "10MB"], *FROZEN_MINILM)


def fasttext(data: Path, out: Path, sets: list[str], limits: list[str] | None) -> None:
    for name in sets or SETS:
        predict, size = autotuned_fasttext(*read_csv(data / name / "train.csv"), AUTOTUNE_SECONDS, size="1M")
        texts, truth = read_csv(data / name / "test.csv")
        print(f"{name:11} fastText {size:11,} bytes  accuracy {accuracy_score(truth, predict(texts)):.4f}", flush=True)


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (default, encoder, fasttext)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--limits", nargs="+", help="such as: none 1MB 300KB")
    parser.add_argument("--keep", type=Path, help="keep the workspaces in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        suites[arguments.suite](arguments.data, arguments.keep or Path(scratch), arguments.sets, arguments.limits)
