"""Whether `explain` names the words that matter, and `audit` the rows that are wrong.

python benchmarks/reasons.py DATA
"""

import random
import statistics
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from measuring import TEXTMILL, measure, read_csv, train, write_csv

from textmill.serving import load
from textmill.serving.explain import Word, explain


def without(text: str, words: Iterable[Word]) -> str:
    for word in sorted(words, key=lambda word: -word.start):
        text = text[: word.start] + text[word.end :]
    return text


def deletion(data: Path, out: Path) -> None:
    train(data / "train.csv", out, "--test", data / "test.csv")
    classifier, chance, falls = load(out), random.Random(0), []
    for text in read_csv(data / "test.csv")[0]:
        found = explain(classifier, text)
        if len(found.words) > 3:
            choices = sorted(found.words, key=lambda word: -word.effect)[:3], chance.sample(found.words, 3)
            answers = classifier.predict([without(text, words) for words in choices])
            falls.append([found.confidence - answer["scores"][found.label] for answer in answers])
    ranked, at_random = map(statistics.mean, zip(*falls, strict=True))
    print(f"explain: confidence falls {ranked:.3f}, at random {at_random:.3f}: {ranked / at_random:.1f}x")


def flipped_labels(data: Path, out: Path) -> None:
    (texts, labels), chance = read_csv(data / "train.csv"), random.Random(0)
    names, flipped = sorted(set(labels)), chance.sample(range(len(texts)), len(texts) // 20)
    for row in flipped:
        labels[row] = chance.choice([name for name in names if name != labels[row]])
    noisy = write_csv(out / "noisy.csv", zip(texts, labels, strict=True))
    train(noisy, out / "workspace", "--test", data / "test.csv", "--model", "ngram")
    audit = measure(TEXTMILL, "audit", out / "workspace", "--top", len(flipped), "--json")
    wrong = {(texts[row], labels[row]) for row in flipped}
    found = sum((row["text"], row["label"]) in wrong for row in audit.json["rows"])
    print(f"audit: {found / len(flipped):.1%} of its top {len(flipped)} rows were flipped; {audit.seconds:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        deletion(Path(sys.argv[1], "mr"), Path(scratch, "mr"))
        flipped_labels(Path(sys.argv[1], "banking77"), Path(scratch, "banking77"))
