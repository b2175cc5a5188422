"""The classifiers that a user might pick in place of textmill."""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

Predict = Callable[[list[str]], Sequence[str]]
TOKEN = r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\S"  # kana and Han letters stand alone


def svm(texts: list[str], labels: list[str]) -> Predict:
    """TF-IDF of word 1- and 2-grams and, unless the texts are long, of character 2- to 5-grams."""
    features = [("words", TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True))]
    if statistics.mean(map(len, texts)) <= 500:
        features.append(("characters", TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)))
    return Pipeline([("features", FeatureUnion(features)), ("svm", LinearSVC(C=0.5))]).fit(texts, labels).predict


def fasttext(texts: list[str], labels: list[str]) -> Predict:
    """25 epochs with bigrams. It needs the fasttext-community package."""
    return timed_fasttext(texts, labels)[0]


def timed_fasttext(texts: list[str], labels: list[str]) -> tuple[Predict, float]:
    """The model, and the seconds of its training alone, which starts from a file of shuffled and tokenised texts."""
    from fasttext import train_supervised

    def tokens(text: str) -> str:
        return " ".join(re.findall(TOKEN, text.lower()))

    lines = [f"__label__{label} {tokens(text)}\n" for text, label in zip(texts, labels, strict=True)]
    random.Random(0).shuffle(lines)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(lines)
        file.flush()
        start = time.perf_counter()
        model = train_supervised(file.name, epoch=25, lr=0.5, wordNgrams=2, thread=2, verbose=0)
        seconds = time.perf_counter() - start

    def predict(unseen: list[str]) -> list[str]:
        return [top.removeprefix("__label__") for (top,) in model.predict(list(map(tokens, unseen)))[0]]

    return predict, seconds
