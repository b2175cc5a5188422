"""Running an export over raw texts."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
from tfx.dsl.io import fileio

from ...formats import storage
from ...formats.records.digests import model_digest
from ...serving.classifier import Classifier
from ..io.artifacts import read_table
from ..io.worker_store import WorkerStore, local_copy
from .answers import answer_table


@dataclass(frozen=True)
class Scorer:
    """Gets an export's answers, as tables from `answer_table`."""

    cache: str
    """The folder for answers to files."""
    make_pipeline: Callable[[], beam.Pipeline]
    worker_store: WorkerStore

    def answer_files(self, export: Path, files: list[str]) -> pa.Table:
        """The answers to every row of `files`, in order, from Beam. Those of one model on the same files are reused."""
        key = hashlib.sha256(repr([model_digest(export), files]).encode()).hexdigest()[:16]
        folder, store = f"{self.cache}/{key}", self.worker_store
        jobs = [(source, f"{folder}/{place}.parquet") for place, source in enumerate(files)]
        if missing := [job for job in jobs if not fileio.exists(job[1])]:
            fileio.makedirs(folder)
            for split in {Path(source).parent for source, _ in missing}:
                store.send(split)
            model = store.send(export, may_change=True)  # a version's number may be used again after a deletion
            with store.receiving(folder), self.make_pipeline() as pipeline:
                addresses = [(store.address(source), store.address(target)) for source, target in missing]
                pipeline | beam.Create(addresses) | beam.ParDo(_Score(model))
        return pa.concat_tables(read_table(target) for _, target in jobs)

    def answer_texts(self, export: Path, texts: list[str]) -> pa.Table:
        """The answers to a sample that is too small to be worth a pipeline."""
        return answer_table(Classifier(export), texts)


class _Score(beam.DoFn):
    """Answers the texts of one Parquet file, and writes the answers to another."""

    def __init__(self, export: str) -> None:
        self.export = export

    def setup(self) -> None:
        with local_copy(self.export) as folder:
            self.classifier = Classifier(Path(folder))

    def process(self, job: tuple[str, str]) -> None:
        source, target = job
        answers = answer_table(self.classifier, read_table(source, ["text"])["text"].to_pylist())
        parquet = io.BytesIO()
        pq.write_table(answers, parquet)
        storage.write_whole(target, parquet.getvalue())  # a file that exists counts as done
