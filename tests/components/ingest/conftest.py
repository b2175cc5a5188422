import csv
import itertools
from dataclasses import dataclass

import apache_beam as beam
import pyarrow.parquet as pq
import pytest
from apache_beam.io.filesystems import FileSystems
from tfx.types.standard_artifacts import Examples, Schema

from textmill.components.corpus_ingest import CorpusIngest
from textmill.components.text_ingest import TextIngest
from textmill.config.sections.data import DataSettings
from textmill.formats.records.profile import CorpusProfile, DataProfile


@dataclass
class Ingested:
    examples: Examples
    profile: DataProfile | CorpusProfile

    def files(self, split):
        (match,) = FileSystems.match([f"{self.examples.uri}/Split-{split}/*.parquet"])
        return sorted(file.path for file in match.metadata_list)

    def rows(self, split):
        rows = []
        for path in self.files(split):
            with FileSystems.open(path) as file:
                rows += pq.ParquetFile(file).read().to_pylist()
        return rows

    def column(self, split, name="text"):
        return [row[name] for row in self.rows(split)]

    @property
    def notes(self):
        return "\n".join(self.profile.notes)


@pytest.fixture
def table(tmp_path):
    def write(rows, name="data.csv", header=("text", "label")):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write


@pytest.fixture
def ingest(tmp_path):
    """Runs TextIngest, or CorpusIngest when given a corpus, on Beam."""
    runs = itertools.count()

    def ingest(settings=None, *, root=tmp_path, workers=1, **parameters):
        component, profile = (CorpusIngest, CorpusProfile) if "corpus" in parameters else (TextIngest, DataProfile)
        examples, schema, run = Examples(), Schema(), next(runs)
        examples.uri, schema.uri = f"{root}/examples-{run}", f"{root}/schema-{run}"
        component.test_call(
            examples=examples,
            schema=schema,
            settings=DataSettings(**settings or {}).model_dump_json(),
            fingerprint="",
            beam_pipeline=beam.Pipeline(argv=["--runner=FnApiRunner", f"--direct_num_workers={workers}"]),
            **{name: str(value) for name, value in parameters.items()},
        )
        return Ingested(examples, profile.read(examples.uri))

    return ingest
