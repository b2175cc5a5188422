"""Running an export over raw texts."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import apache_beam as beam
import pyarrow as pa

from ...formats.records.digests import model_digest
from ...serving.classifier import Classifier
from ..io.apply_model import Application, Batches, apply_to_files
from ..io.artifacts import read_table
from ..io.worker_store import WorkerStore
from .answers import answer_table, tabulate_answers
from .labelled_data import FileAnswers


@dataclass(frozen=True)
class Scorer:
    """Gets an export's answers, as tables from `answer_table`."""

    cache: str
    """The folder for answers to files."""
    make_pipeline: Callable[[], beam.Pipeline]
    worker_store: WorkerStore
    _loaded: dict[Path, Classifier] = field(default_factory=dict)

    def answer_files(self, export: Path, files: list[str]) -> FileAnswers:
        """Have Beam answer every row of `files`. The answers of one model to the same files are reused."""
        key = hashlib.sha256(repr([model_digest(export), files]).encode()).hexdigest()[:16]
        targets = {source: f"{self.cache}/{key}/{place}.parquet" for place, source in enumerate(files)}
        if missing := {source: target for source, target in targets.items() if not Path(target).exists()}:
            apply_to_files(self.make_pipeline(), self.worker_store, export, Application(_answer), missing, ["text"])
        return [partial(read_table, targets[source]) for source in files]

    def answer_texts(self, export: Path, texts: list[str]) -> pa.Table:
        """The answers to a sample that is too small to be worth a pipeline."""
        if export not in self._loaded:
            self._loaded.clear()  # an encoder is too large to hold two of
            self._loaded[export] = Classifier(export)
        return answer_table(self._loaded[export], texts)


def _answer(classifier: Classifier, batches: Batches) -> Iterator[pa.Table]:
    for _, answers in classifier.answer_batches(batches):
        yield tabulate_answers(answers, classifier.labels)
