"""Scores a source into a file."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...config.errors import InputError
from ...config.secrets import expand_variables
from ...config.sections.runtime import RuntimeSettings
from ...config.settings import Settings
from ...formats import storage
from ...formats.output.npy import write_npy
from ...formats.output.tables import Writer, check_writable, write_tables
from ...formats.records.manifest import Kind
from ...formats.sources import id_fields, is_catalogue, read_rows
from ...serving.classifier import classifier_manifest
from ...serving.embeddings import embeddings_manifest
from ...serving.export import in_utf8
from .columns import Columns, EmbeddingColumns, PredictionColumns

TEXT_ALONE = {"text": "text"}


@dataclass(frozen=True)
class ScoringJob:
    """Writes a prediction for each row, in order, after the columns of `data.id_column` or else after the text."""

    export: Path
    source: str | Sequence[str]
    """A source's path or address, or else a list of texts."""
    output: str
    settings: Settings
    top: int = 1
    on_beam: bool = False
    """Whether Beam's workers score a source, as `runtime.beam_args` directs. Otherwise this process does."""
    kind: Kind = "classifier"
    """With `embeddings`, a row's prediction is its embedding."""

    def run(self, notes: list[str], on_progress: Callable[[int], None] = lambda rows: None) -> int:
        """Write the file, and return the number of its rows. Sentences on how they were read are added to `notes`."""
        columns = self._columns()
        written = 0

        def counted(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
            nonlocal written
            for table in tables:
                yield table
                written += len(table)
                on_progress(written)

        with self._predictions(columns, notes) as tables:
            write_tables(
                self.output, itertools.chain([columns.no_rows], counted(tables)), _writer(self.output, self.kind)
            )
        return written

    def _columns(self) -> Columns:
        copied = (id_fields(self.settings.data) if isinstance(self.source, str) else {}) or TEXT_ALONE
        if self.kind == "embeddings":
            return EmbeddingColumns(embeddings_manifest(self.export).settings.word2vec.dim, copied)
        return PredictionColumns(classifier_manifest(self.export), copied, self.top)

    def _predictions(self, columns: Columns, notes: list[str]) -> contextlib.AbstractContextManager[Iterable[pa.Table]]:
        if self.on_beam and isinstance(self.source, str):
            from .cluster import scored_on_beam

            return scored_on_beam(self.export, self.source, self.output, self.settings, columns, notes)
        rows = batches_of_rows(self.source, self.settings, notes)
        model: Any = columns.model_type(self.export)
        return contextlib.closing(columns.predictions(model, rows))


def batches_of_rows(source: str | Sequence[str], settings: Settings, notes: list[str]) -> Iterable[pa.RecordBatch]:
    """The rows of a source, or a list of texts, as `Classifier.answer_batches` takes them."""
    if isinstance(source, str):
        return read_rows(source, settings.data, labelled=False, notes=notes)
    return [pa.record_batch({"text": pa.array(in_utf8(source), pa.string())})]


def connect_to_store(runtime: RuntimeSettings, paths: Iterable[str | None]) -> None:
    """If the job uses an object store, give this process the endpoint and credentials in `runtime.beam_args`."""
    addresses = [path for path in (*paths, runtime.artifact_root) if path and storage.is_remote(path)]
    for address in addresses:
        storage.check_url(address)
    if addresses and runtime.beam_args:
        from apache_beam.io.filesystems import FileSystems
        from apache_beam.options.pipeline_options import PipelineOptions

        FileSystems.set_options(PipelineOptions(expand_variables(runtime.beam_args)))


def check_output(output: str, source: str | None, kind: Kind = "classifier") -> None:
    """Refuse, before any work, an output that cannot be written or that would replace the input."""
    check_writable(output, _writer(output, kind))
    inputs = storage.list_files(source) if source and not is_catalogue(source) else []
    if any(_is_same_file(file.path, output) for file in inputs):
        raise InputError(f"--output would replace {output}, which is part of the input. Write it somewhere else.")


def _writer(output: str, kind: Kind) -> Writer | None:
    """The writer for a .npy file of embeddings. None stands for that of the table which the suffix names."""
    suffix = Path(output).suffix.lower()
    if kind == "classifier" or suffix in (".parquet", ".jsonl", ".ndjson"):
        return None
    if suffix != ".npy":
        raise InputError(f"Cannot write embeddings to {output}. End its name with .parquet, .npy or .jsonl.")
    if storage.is_remote(output):
        raise InputError(f"A .npy file starts with its number of rows, so {output} cannot be streamed. Use .parquet.")
    return write_npy


def _is_same_file(one: str, other: str) -> bool:
    if storage.is_remote(one) or storage.is_remote(other):
        return one == other
    return Path(other).exists() and Path(other).samefile(one)
