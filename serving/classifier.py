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
    """float32 [texts, labels]."""
    chosen: np.ndarray
    """bool [texts, labels]: the top label alone, unless the model is multi-label."""
    accepted: np.ndarray
    """bool [texts]: false where the model abstains."""


class Classifier:
    """An exported classifier that takes raw texts. `load` finds the one that a workspace serves."""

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
        """Classify texts, and return the outputs as arrays."""
        if isinstance(texts, str):
            raise TypeError("Pass a list of texts, not one string.")
        batches = list(_batches([_as_bytes(text, number) for number, text in enumerate(texts, 1)]))
        # Most of the export's ops use one core each, so several batches run side by side.
        map_batches = self._pool.map if len(batches) > 1 else map
        outputs = list(map_batches(self._serve_texts, batches))

        def joined(name: str) -> np.ndarray:
            return np.concatenate([output[name].numpy() for output in outputs])

        scores = joined("scores")
        if self.manifest.multi_label:
            chosen = joined("chosen")
        else:
            chosen = scores.argmax(axis=1)[:, None] == np.arange(len(self.labels))
        accepted = joined("accepted") if self.manifest.abstains else np.ones(len(scores), bool)
        return Answers(scores, chosen, accepted)

    def predict(self, texts: Sequence[str]) -> list[dict[str, Any]]:
        """Classify texts. Each gets the dict that `textmill predict --json` prints."""
        answers, labels = self.answer(texts), self.labels
        rounded_scores = answers.scores.astype(float).round(7).tolist()  # float32 has no more digits
        top_labels = answers.scores.argmax(axis=1)
        predictions = []
        for row, (scores, top) in enumerate(zip(rounded_scores, top_labels, strict=True)):
            prediction = {
                "label": labels[top],
                "confidence": scores[top],
                "scores": dict(zip(labels, scores, strict=True)),
            }
            if self.manifest.multi_label:
                prediction["labels"] = [labels[column] for column in np.flatnonzero(answers.chosen[row])]
            if self.manifest.abstains:
                prediction["accepted"] = bool(answers.accepted[row])
            predictions.append(prediction)
        return predictions


def load(path: str | os.PathLike[str]) -> Classifier:
    """The classifier that a workspace serves, or the one in a version's folder."""
    return Classifier(find_export(Path(path), "classifier"))


def _as_bytes(text: str, number: int) -> bytes:
    """A text in UTF-8. Its `number` among the texts is for the error."""
    if not isinstance(text, str):
        raise InputError(f"Text {number} is {text!r:.40}, not a string. Drop or fill missing values first.")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise InputError(f"Text {number} is not UTF-8. Put it in a file, and give --input and --encoding.") from None


def _batches(texts: list[bytes]) -> Iterator[list[bytes]]:
    """Group texts in order, closing a batch at either limit. No texts give one empty batch."""
    start = size = 0
    for end, text in enumerate(texts):
        if end - start == BATCH_TEXTS or size > BATCH_BYTES:
            yield texts[start:end]
            start, size = end, 0
        size += len(text)
    yield texts[start:]
