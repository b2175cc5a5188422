"""The columns of a file of predictions or of embeddings."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...formats.records.manifest import Manifest
from ...serving.classifier import Answers, Classifier, rounded
from ...serving.embeddings import Embeddings


@dataclass(frozen=True)
class PredictionColumns:
    """The input's chosen columns, then `label` and `confidence`, then `label_2` and `confidence_2` and so on.

    A multi-label model adds `labels`, and one that abstains `accepted`.
    """

    manifest: Manifest
    copied: dict[str, str]
    """The input's columns: the key is the name in a batch of rows, the value the user's own."""
    top: int = 1
    model_type = Classifier

    def predictions(self, classifier: Classifier, batches: Iterable[pa.RecordBatch]) -> Generator[pa.Table, None, None]:
        """Classify a stream of rows, and give these columns for each."""
        for rows, answers in classifier.answer_batches(batches):
            copies = [rows[field] for field in self.copied]
            yield pa.table([*copies, *self._answer_columns(answers).values()], schema=self.no_rows.schema)

    @cached_property
    def no_rows(self) -> pa.Table:
        """The columns alone, so that the file of an empty input has them too."""
        shape = (0, len(self.manifest.labels))
        answers = self._answer_columns(Answers(np.zeros(shape, np.float32), np.zeros(shape, bool), np.zeros(0, bool)))
        return _after_copies(self.copied, answers)

    def _answer_columns(self, answers: Answers) -> dict[str, pa.Array]:
        labels = pa.array(self.manifest.labels, pa.string())
        best = answers.best(self.top)  # [texts, top]
        confidences = rounded(np.take_along_axis(answers.scores, best, axis=1))  # [texts, top]
        columns = {}
        for place in range(best.shape[1]):
            ending = f"_{place + 1}" if place else ""
            columns[f"label{ending}"] = labels.take(best[:, place])
            columns[f"confidence{ending}"] = pa.array(confidences[:, place])
        if self.manifest.multi_label:
            columns["labels"] = answers.chosen_labels(labels)
        if self.manifest.abstains:
            columns["accepted"] = pa.array(answers.accepted)
        return columns


@dataclass(frozen=True)
class EmbeddingColumns:
    """The input's chosen columns, then `embedding`, a list of `dim` float32s. Its methods are PredictionColumns'."""

    dim: int
    copied: dict[str, str]
    model_type = Embeddings

    def predictions(self, model: Embeddings, batches: Iterable[pa.RecordBatch]) -> Generator[pa.Table, None, None]:
        for rows, embeddings in model.embed_batches(batches):
            lists = pa.FixedSizeListArray.from_arrays(embeddings.ravel(), self.dim)
            yield pa.table([*(rows[field] for field in self.copied), lists], schema=self.no_rows.schema)

    @cached_property
    def no_rows(self) -> pa.Table:
        return _after_copies(self.copied, {"embedding": pa.array([], pa.list_(pa.float32(), self.dim))})


Columns = PredictionColumns | EmbeddingColumns


def _after_copies(copied: dict[str, str], answers: dict[str, pa.Array]) -> pa.Table:
    """A table of no rows, with the copied columns and then these."""
    copies = dict.fromkeys(distinct_names(copied.values(), answers), pa.array([], pa.string()))
    return pa.table(copies | answers)


def distinct_names(input_names: Iterable[str], answer_names: Iterable[str]) -> list[str]:
    """The names of the input's columns beside the answers. Its own `label`, for one, becomes `input_label`."""
    taken, names = {name.casefold() for name in answer_names}, []  # SQL engines ignore case
    for name in input_names:
        while name.casefold() in taken:
            name = f"input_{name}"
        taken.add(name.casefold())
        names.append(name)
    return names
