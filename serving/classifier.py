"""An exported classifier, loaded for use from Python. It needs TensorFlow, but neither TFX nor Beam."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..config.errors import InputError
from ..formats.in_memory import Texts, as_texts
from ..formats.records.manifest import ClassifierManifest, Manifest
from .export import LoadedExport, batch_pool, batches_of, in_utf8, read_manifest, streamed

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Answers:
    """The export's outputs for some texts. Columns follow the manifest's labels."""

    scores: np.ndarray
    """float32 [texts, labels]."""
    chosen: np.ndarray
    """bool [texts, labels]: the top label alone, unless the model is multi-label."""
    accepted: np.ndarray
    """bool [texts]: false where the model abstains."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def best(self, count: int) -> np.ndarray:
        """The columns of each text's `count` highest scores, best first: [texts, count]. Ties go to the earlier."""
        if count == 1:
            return self.scores.argmax(axis=1)[:, None]
        return np.argsort(-self.scores, axis=1, kind="stable")[:, :count]

    def chosen_labels(self, labels: "pa.Array") -> "pa.ListArray":
        """For each text, the list of those of the model's `labels` that it chose."""
        import pyarrow as pa

        offsets = np.append(0, self.chosen.sum(axis=1).cumsum())
        return pa.ListArray.from_arrays(offsets, labels.take(self.chosen.nonzero()[1]))


class Classifier:
    """An exported classifier that takes raw texts. `load` finds the one that a workspace serves."""

    def __init__(self, export: str | os.PathLike[str]) -> None:
        self.manifest = classifier_manifest(Path(export))
        self._folder = Path(export)
        self._export = LoadedExport(Path(export))
        self._pool = batch_pool()

    @property
    def labels(self) -> list[str]:
        return self.manifest.labels

    @property
    def is_pretokenized(self) -> bool:
        """Whether it splits words only at white space."""
        return ClassifierManifest.read(self._folder).settings.text.pretokenized

    def answer(self, texts: Texts) -> Answers:
        """Classify texts, and return the outputs as arrays."""
        batches = list(batches_of(in_utf8(as_texts(texts))))
        if len(batches) == 1:
            return self._answer_batch(batches[0])
        return Answers.joined(list(self._pool.map(self._answer_batch, batches)))

    def predict(self, texts: Texts, top: int | None = None) -> list[dict[str, Any]]:
        """Classify texts. Each gets the dict that `textmill predict --json` prints."""
        return self.describe(self.answer(texts), top)

    def comparable_scores(self, texts: Sequence[str]) -> np.ndarray:
        """Scores [texts, labels] that all come from one model: in a cascade, the stage that answers the first text."""
        if not self._export.is_cascade:
            return self.answer(texts).scores
        encoded = in_utf8(texts)
        served = self.answer(texts[:1]).scores
        distances = [np.abs(self._export.stage_scores(encoded[:1], stage) - served).sum() for stage in (False, True)]
        scores_of = functools.partial(self._export.stage_scores, with_encoder=distances[1] < distances[0])
        return np.concatenate(list(self._pool.map(scores_of, batches_of(encoded))))

    def answer_batches(self, batches: Iterable["pa.RecordBatch"]) -> Iterator[tuple["pa.RecordBatch", Answers]]:
        """Stream rows that have a column `text`, such as those of `read_rows`, and give each batch with its answers.

        The model works on one batch while the caller handles the one before. With many labels, batches are cut smaller.
        """
        return streamed(batches, self._answer_batch, Answers.joined, self._pool, len(self.labels))

    def describe(self, answers: Answers, top: int | None = None) -> list[dict[str, Any]]:
        """A dict for each text. Its `scores` has every label in order or, given `top`, so many of the best."""
        labels = self.labels
        rounded_scores, best = rounded(answers.scores).tolist(), answers.best(top or 1).tolist()
        predictions = []
        for row, (scores, columns) in enumerate(zip(rounded_scores, best, strict=True)):
            shown = (
                [(labels[column], scores[column]) for column in columns] if top else zip(labels, scores, strict=True)
            )
            prediction = {"label": labels[columns[0]], "confidence": scores[columns[0]], "scores": dict(shown)}
            if self.manifest.multi_label:
                prediction["labels"] = [labels[column] for column in np.flatnonzero(answers.chosen[row])]
            if self.manifest.abstains:
                prediction["accepted"] = bool(answers.accepted[row])
            predictions.append(prediction)
        return predictions

    def _answer_batch(self, texts: Sequence[bytes]) -> Answers:
        outputs = self._export(texts)
        scores = outputs["scores"].numpy()
        if self.manifest.multi_label:
            chosen = outputs["chosen"].numpy()
        else:
            chosen = scores.argmax(axis=1)[:, None] == np.arange(len(self.labels))
        accepted = outputs["accepted"].numpy() if self.manifest.abstains else np.ones(len(scores), bool)
        return Answers(scores, chosen, accepted)


def classifier_manifest(export: Path) -> Manifest:
    """The manifest of an export that must be a classifier's."""
    manifest = read_manifest(export)
    if manifest.kind != "classifier":
        raise InputError(f"{export} holds word vectors, not a classifier. Try: textmill neighbors {export} WORD")
    return manifest


def rounded(scores: np.ndarray) -> np.ndarray:
    """Scores as float64, without the digits that float32 never had."""
    return scores.astype(float).round(7)
