"""An exported classifier, loaded for use from Python. It needs TensorFlow, but neither TFX nor Beam."""

import importlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..config.errors import InputError
from ..formats.records.manifest import Manifest
from .store import check_no_pattern, find_export

BATCH_TEXTS, BATCH_BYTES = 512, 1 << 15
"""Small enough for a batch's n-grams to stay in a core's cache."""


@dataclass(frozen=True)
class Answers:
    """The export's outputs for some texts. Columns follow the manifest's labels."""

    scores: np.ndarray
    chosen: np.ndarray
    """[texts, labels]: the top label alone, unless the model is multi-label."""
    accepted: np.ndarray


class Classifier:
    def __init__(self, export: Path) -> None:
        try:
            self.manifest = Manifest.read(export)
        except FileNotFoundError:
            raise InputError(f"{export} is not a textmill export: it has no assets.extra/manifest.json.") from None
        if self.manifest.kind != "classifier":
            raise InputError(f"{export} holds word vectors, not a classifier. Try: textmill neighbors {export} WORD")
        check_no_pattern(export)
        import tensorflow as tf

        if self.manifest.needs_text_ops:
            importlib.import_module("tensorflow_text")
        self._model = tf.saved_model.load(str(export))  # owns the variables
        serve = self._model.signatures["serving_default"]
        self._serve_texts = lambda texts: serve(text=tf.constant(texts, tf.string))
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))

    @property
    def labels(self) -> list[str]:
        return self.manifest.labels

    def answer(self, texts: Sequence[str]) -> Answers:
        if isinstance(texts, str):
            raise TypeError("Pass a list of texts, not one string.")
        parts = list(_batches([_as_bytes(text, place) for place, text in enumerate(texts, 1)]))
        # Most of the export's ops use one core each.
        batches = list((self._pool.map if len(parts) > 1 else map)(self._serve_texts, parts))

        def joined(name: str) -> np.ndarray:
            return np.concatenate([batch[name].numpy() for batch in batches])

        scores = joined("scores")
        chosen = joined("chosen") if self.manifest.multi_label else scores.argmax(1)[:, None] == range(len(self.labels))
        return Answers(scores, chosen, joined("accepted") if self.manifest.abstains else np.ones(len(scores), bool))

    def predict(self, texts: Sequence[str]) -> list[dict[str, Any]]:
        """For each text, what `textmill predict --json` prints."""
        answers, labels = self.answer(texts), self.labels
        predictions = []
        rows = answers.scores.astype(float).round(7).tolist()
        for scores, top, chosen, accepted in zip(
            rows, answers.scores.argmax(1), answers.chosen, answers.accepted, strict=True
        ):
            prediction = {
                "label": labels[top],
                "confidence": scores[top],
                "scores": dict(zip(labels, scores, strict=True)),
            }
            if self.manifest.multi_label:
                prediction["labels"] = [labels[place] for place in np.flatnonzero(chosen)]
            if self.manifest.abstains:
                prediction["accepted"] = bool(accepted)
            predictions.append(prediction)
        return predictions


def load(path: str | os.PathLike[str]) -> Classifier:
    """The classifier that a workspace serves, or the one in a version's folder."""
    return Classifier(find_export(Path(path), "classifier"))


def _as_bytes(text: str, place: int) -> bytes:
    if not isinstance(text, str):
        raise InputError(f"Text {place} is {text!r:.40}, not a string. Drop or fill missing values first.")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise InputError(f"Text {place} is not UTF-8. Put it in a file, and give --input and --encoding.") from None


def _batches(texts: list[bytes]) -> Iterator[list[bytes]]:
    start = size = 0
    for end, text in enumerate(texts):
        if end - start == BATCH_TEXTS or size > BATCH_BYTES:
            yield texts[start:end]
            start, size = end, 0
        size += len(text)
    yield texts[start:]
