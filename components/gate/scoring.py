"""Running an export over the raw test texts, in Beam."""

import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.io.filesystems import FileSystems
from tfx.dsl.io import fileio

from ...formats import storage
from ...formats.records.digests import model_digest
from ...serving.classifier import Classifier
from ..io.artifacts import read_table
from ..io.worker_store import WorkerStore, local_copy
from .answers import answer_table


def score(
    export: Path,
    files: list[str],
    cache: str,
    make_pipeline: Callable[[], beam.Pipeline],
    exchange: WorkerStore | None = None,
) -> pa.Table:
    """The answers to every row of `files`, in order. Those of the same model on the same files are reused."""
    folder = f"{cache}/{hashlib.sha256(repr([model_digest(export), files]).encode()).hexdigest()[:16]}"
    jobs = [(source, f"{folder}/{place}.parquet") for place, source in enumerate(files)]
    if missing := [job for job in jobs if not fileio.exists(job[1])]:
        fileio.makedirs(folder)
        exchange = exchange or WorkerStore()
        for split in {Path(source).parent for source, _ in missing}:
            exchange.send(split)
        model = exchange.send(export, may_change=True)  # a version's number may be used again after a deletion
        with exchange.receiving(folder), make_pipeline() as pipeline:
            pipeline | beam.Create([tuple(map(exchange.address, job)) for job in missing]) | beam.ParDo(_Score(model))
    return pa.concat_tables(read_table(target) for _, target in jobs)


class _Score(beam.DoFn):
    def __init__(self, export: str) -> None:
        self.export = export

    def setup(self) -> None:
        with local_copy(self.export) as folder:
            self.classifier = Classifier(Path(folder))

    def process(self, job: tuple[str, str]) -> None:
        source, target = job
        answers = answer_table(self.classifier, read_table(source, ["text"])["text"].to_pylist())
        draft = f"{target}.{uuid.uuid4().hex}"
        with storage.create_file(draft) as file:
            pq.write_table(answers, file)
        FileSystems.rename([draft], [target])
