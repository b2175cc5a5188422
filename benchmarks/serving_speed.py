"""The default export's speed beside scikit-learn's TF-IDF and SVM.

python benchmarks/serving_speed.py DATA [SET...] [--keep DIR]
"""

import argparse
import statistics
import tempfile
import timeit
from pathlib import Path

import peers
from measuring import read_csv, train

from textmill.formats.records.manifest import ClassifierManifest
from textmill.serving import load
from textmill.serving.store import find_export


def race(data: Path, out: Path) -> None:
    if not out.exists():
        train(data / "train.csv", out, "--test", data / "test.csv")
    texts, classifier = read_csv(data / "test.csv")[0][:3000], load(out)
    print(f"{data.name} ({ClassifierManifest.read(find_export(out, 'classifier')).training.model})")
    for name, answer in {
        "textmill": classifier.answer,
        "scikit-learn": peers.svm(*read_csv(data / "train.csv")),
    }.items():
        batch = statistics.median(timeit.repeat(lambda call=answer: call(texts), number=1, repeat=7))
        one = statistics.median(
            timeit.timeit(lambda call=answer, one=text: call([one]), number=1) for text in texts[:200]
        )
        print(f"  {name:13}{1000 * one:6.2f} ms for one text,{len(texts) / batch:8,.0f} texts/s in batches", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["mr", "banking77", "imdb"])
    parser.add_argument("--keep", type=Path, help="use the workspaces that accuracy.py kept here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            race(arguments.data / name, (arguments.keep or Path(scratch)) / name)
