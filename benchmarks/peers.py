"""The classifiers that a user might pick in place of textmill."""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

from textmill.config.processes.hardware import usable_cpus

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

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "train")
        file.write_text("".join(_fasttext_lines(texts, labels)), "utf-8")
        start = time.perf_counter()
        model = train_supervised(str(file), epoch=25, lr=0.5, wordNgrams=2, thread=2, verbose=0)
        return _fasttext_predictor(model), time.perf_counter() - start


def autotuned_fasttext(texts: list[str], labels: list[str], seconds: int, size: str = "") -> tuple[Predict, int]:
    """fastText's own search, with a tenth of the rows for validation. Given a `size`, also the bytes of its file."""
    from fasttext import train_supervised

    lines = _fasttext_lines(texts, labels)
    with tempfile.TemporaryDirectory() as folder:
        training, validation, saved = (Path(folder, name) for name in ("train", "validation", "model.ftz"))
        validation.write_text("".join(lines[: len(lines) // 10]), "utf-8")
        training.write_text("".join(lines[len(lines) // 10 :]), "utf-8")
        search = {"autotuneValidationFile": str(validation), "autotuneDuration": seconds, "autotuneModelSize": size}
        model = train_supervised(str(training), **search, thread=usable_cpus(), verbose=0)
        if size:
            model.save_model(str(saved))
        return _fasttext_predictor(model), saved.stat().st_size if size else 0


def _tokens(text: str) -> str:
    return " ".join(re.findall(TOKEN, text.lower()))


def _fasttext_lines(texts: list[str], labels: list[str]) -> list[str]:
    lines = [f"__label__{label} {_tokens(text)}\n" for text, label in zip(texts, labels, strict=True)]
    random.Random(0).shuffle(lines)
    return lines


def _fasttext_predictor(model: Any) -> Predict:
    return lambda texts: [top.removeprefix("__label__") for (top,) in model.predict(list(map(_tokens, texts)))[0]]
