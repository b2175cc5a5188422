"""Test accuracy with `--search`, beside the default and beside fastText's autotune with the same time.

python benchmarks/search.py DATA [SET...] [--seconds N] [--keep DIR]
"""

import argparse
import tempfile
from pathlib import Path

from measuring import read_csv, train
from peers import autotuned_fasttext
from sklearn.metrics import accuracy_score

SETS = ["mr", "trec", "banking77", "surnames"]


def compare(data: Path, out: Path, seconds: int) -> None:
    """The default goes first and publishes nothing, so the search reuses its features."""
    for name, options in {"default": ["--no-push"], "--search": ["--search", seconds]}.items():
        run = train(data / "train.csv", out, "--test", data / "test.csv", *options)
        costs = f"{run.seconds:.0f} s, {run.peak_mb:.0f} MB"
        print(f"{data.name:10} {name:9} {run.json['metrics']['accuracy']:.4f}  {run.json['model']}, {costs}")
    found = next(note for note in run.json["notes"] if note.startswith("The search"))
    print(f"{'':10} the step took {run.json['steps']['tuner']['seconds']:.1f} s. {found}", flush=True)
    predict, _ = autotuned_fasttext(*read_csv(data / "train.csv"), seconds)
    texts, truth = read_csv(data / "test.csv")
    print(f"{data.name:10} {'fastText':9} {accuracy_score(truth, predict(texts)):.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--keep", type=Path, help="keep the workspaces here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            compare(arguments.data / name, (arguments.keep or Path(scratch)) / name, arguments.seconds)
