"""`ngram` on thousands of classes, beside a TF-IDF centroid.

    python benchmarks/many_classes.py DATA [CASE...] [--set KEY=VALUE ...]

Cases: `words-N` has N made-up classes of six rows, each class with a word of its own among eight common ones.
`reviews-N` asks which of N IMDB reviews a sentence is from.
"""

import argparse
import random
import string
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from measuring import read_csv, train, write_csv
from short_texts import Rows, sentences
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import LabelBinarizer, normalize

CASES = ["words-4000", "words-10000", "reviews-1000"]


def words(data: Path, classes: int) -> tuple[Rows, Rows]:
    """Training rows, and one more of each class to test on."""
    chance, all_words = random.Random(1), " ".join(read_csv(data / "mr/train.csv")[0]).split()
    common = [word for word, _ in Counter(all_words).most_common(500)]
    own_words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(classes)]
    rows = [
        (" ".join(chance.sample([own, *chance.choices(common, k=8)], 9)), f"class-{number}")
        for _ in range(7)
        for number, own in enumerate(own_words)
    ]
    return rows[classes:], rows[:classes]


def reviews(data: Path, classes: int) -> tuple[Rows, Rows]:
    """Ten sentences of each review to train on, and two more to test on."""
    chance, texts = random.Random(1), sorted(set(read_csv(data / "imdb/train.csv")[0]))
    long_enough = [own for own in map(sentences, texts) if len(own) >= 12]
    chosen = [chance.sample(own, 12) for own in chance.sample(long_enough, classes)]
    rows = [(own[place], f"review-{number}") for place in range(12) for number, own in enumerate(chosen)]
    return rows[2 * classes :], rows[: 2 * classes]


def centroid_accuracy(training: Rows, test: Rows) -> float:
    (texts, labels), (test_texts, truth) = zip(*training, strict=True), zip(*test, strict=True)
    tfidf, classes = TfidfVectorizer(sublinear_tf=True), LabelBinarizer(sparse_output=True)
    centroids = normalize(classes.fit_transform(labels).T @ tfidf.fit_transform(texts))  # [classes, words]
    nearest = np.ravel((tfidf.transform(test_texts) @ centroids.T).argmax(axis=1))
    return float(np.mean(classes.classes_[nearest] == truth))


def measure_case(data: Path, case: str, settings: list[str], folder: Path) -> None:
    kind, _, classes = case.partition("-")
    training, test = {"words": words, "reviews": reviews}[kind](data, int(classes))
    options = [word for setting in settings for word in ("--set", setting)]
    table, test_table = write_csv(folder / "train.csv", training), write_csv(folder / "test.csv", test)
    run = train(table, folder / "out", "--test", test_table, "--model", "ngram", *options)
    steps = ", ".join(f"{name} {step['seconds']:.0f} s" for name, step in run.json["steps"].items())
    scores = f"{run.json['metrics']['accuracy']:.2%}; the centroid {centroid_accuracy(training, test):.2%}"
    print(f"{case}: {scores}. {run.json['outcome']} in {run.seconds:.0f} s and {run.peak_mb:,.0f} MB: {steps}")
    print(*(f"  {note}" for note in run.json["notes"]), sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings for train")
    arguments = parser.parse_args()
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            measure_case(arguments.data, case, arguments.set, Path(scratch))
