"""Test scores and times of whole `textmill train` commands.

    python benchmarks/accuracy.py DATA SUITE [SET...] [--keep DIR]

Suites: default (beside an SVM and fastText), vectors, examples, folds (MR by 10-fold cross-validation), labels.
"""

import argparse
import importlib.util
import random
import statistics
import tempfile
import time
from pathlib import Path

import peers
from measuring import read_csv, train, write_csv
from sklearn.metrics import accuracy_score

EXAMPLES = Path(__file__).parent.parent / "examples"
SETS = ["mr", "trec", "sst2", "banking77", "surnames", "waimai", "sib-ru", "imdb"]


def show(name: str, data: Path, out: Path, *options: object) -> float:
    run = train(data / "train.csv", out, "--test", data / "test.csv", *options)
    scores = " ".join(f"{metric} {value:.4f}" for metric, value in run.json["metrics"].items())
    ending = f"{run.json['model']}, {run.json['outcome']}, {run.seconds:.0f} s, {run.peak_mb:.0f} MB"
    print(f"{name:22} {scores}  {ending}", flush=True)
    return run.json["metrics"]["accuracy"]


def default(data: Path, out: Path, sets: list[str]) -> None:
    ours, theirs = [], []
    for name in sets or SETS:
        ours.append(show(name, data / name, out / name))
        (texts, truth), scores = read_csv(data / name / "test.csv"), []
        for peer in [peers.svm, *[peers.fasttext] * bool(importlib.util.find_spec("fasttext"))]:
            start = time.perf_counter()
            scores.append(accuracy_score(truth, peer(*read_csv(data / name / "train.csv"))(texts)))
            print(f"  {peer.__name__:20} accuracy {scores[-1]:.4f}  {time.perf_counter() - start:.0f} s", flush=True)
        theirs.append(max(scores))
    print(f"mean: textmill {statistics.mean(ours):.4f}, the better peer {statistics.mean(theirs):.4f}")


def vectors(data: Path, out: Path, sets: list[str]) -> None:
    for name in sets or ["mr", "trec", "sst2", "banking77", "imdb"]:
        show(name, data / name, out / f"{name}-vectors", "--vectors", data / "spacy-lg.300d.txt")


def examples(data: Path, out: Path, sets: list[str]) -> None:
    cases = {"ngram": "mr", "average": "imdb", "cnn": "mr", "bigru": "mr", "bilstm": "surnames"}
    for model in sets or cases:
        pretrained = ["--vectors", data / "spacy-lg.300d.txt"] if model == "bigru" else []
        show(
            f"{model} on {cases[model]}",
            data / cases[model],
            out / model,
            "--config",
            EXAMPLES / f"{model}.yaml",
            *pretrained,
        )


def folds(data: Path, out: Path, sets: list[str]) -> None:
    rows = [row for split in ("train", "test") for row in zip(*read_csv(data / f"mr/{split}.csv"), strict=True)]
    random.Random(0).shuffle(rows)
    for start in sets or ["random", "pretrained"]:
        options, scores = ["--vectors", data / "spacy-lg.300d.txt"] if start == "pretrained" else [], []
        for fold in range(10):
            folder = out / f"{start}-{fold}"
            write_csv(folder / "train.csv", (row for place, row in enumerate(rows) if place % 10 != fold))
            write_csv(folder / "test.csv", rows[fold::10])
            scores.append(show(folder.name, folder, folder / "out", "--config", EXAMPLES / "cnn.yaml", *options))
        print(f"{start}: mean accuracy {statistics.mean(scores):.4f}")


def labels(data: Path, out: Path, sets: list[str]) -> None:
    many = ["--set", "data.label_separator=|", "--set", "classifier.metric=macro_f1"]
    cases = {
        "abstain": ("banking77", ["--set", "classifier.target_precision=0.97"]),
        "emotions": ("goemotions", many),
        "emotions-vectors": ("goemotions", [*many, "--vectors", data / "spacy-lg.300d.txt"]),
    }
    for case in sets or cases:
        show(case, data / cases[case][0], out / case, *cases[case][1])


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (default, vectors, examples, folds, labels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--keep", type=Path, help="keep the workspaces here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        suites[arguments.suite](arguments.data, arguments.keep or Path(scratch), arguments.sets)
