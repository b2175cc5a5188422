"""Batch scoring on Beam's workers. They need only the source and one scratch folder, and not the workspace."""

import contextlib
import functools
import itertools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.options.pipeline_options import PipelineOptions

from ...components.io.apply_model import Application, apply_to_shards, read_parquet
from ...components.io.worker_store import upload
from ...config.causes import causes
from ...config.errors import InputError
from ...config.secrets import expand_variables, redact, secrets_in_use
from ...config.settings import Settings
from ...formats import storage
from ...formats.output.tables import hidden_beside
from ...formats.sources import id_fields, open_parts
from ...formats.tables.rows import Part, read_batches
from ..beam_options import beam_options, seen_from_anywhere
from ..workspace import privacy
from .columns import Columns

WANTED_SHARDS = 64
LEAST_SHARD_BYTES, MOST_SHARD_BYTES = 1 << 17, 1 << 24
"""A small input is still shared out, as a transformer takes a minute for a megabyte."""


@contextlib.contextmanager
def scored_on_beam(
    export: Path, source: str, output: str, settings: Settings, columns: Columns, notes: list[str]
) -> Iterator[Iterable[pa.Table]]:
    """Run the job, and give its predictions in the source's order. They can be read until the block ends."""
    source, data = seen_from_anywhere(source), settings.data
    groups = _share_out(list(open_parts(source, data, notes, labelled=False, required=id_fields(data))))
    with _scratch_folder(source, output, settings.runtime.artifact_root) as scratch:
        shards = {
            f"{scratch}/{number}.parquet": functools.partial(read_batches, parts) for number, parts in enumerate(groups)
        }
        with _explaining_failure(settings.runtime.beam_args):
            upload(export, f"{scratch}/model")  # a copy, which a `clean` during a long job cannot take away
            options = PipelineOptions(expand_variables(beam_options(settings.runtime.beam_args)))
            application = Application(columns.predictions, columns.model_type)
            apply_to_shards(beam.Pipeline(options=options), f"{scratch}/model", application, shards)
        batches = itertools.chain.from_iterable(map(read_parquet, shards))
        yield (pa.table(batch).cast(columns.no_rows.schema) for batch in batches if len(batch))


def _share_out(files: list[Part]) -> list[list[Part]]:
    """Cut large files and gather small ones, into shards of about one size that keep the rows' order."""
    total_bytes = sum(part.table.file.size for part in files)
    size = min(max(total_bytes // WANTED_SHARDS, LEAST_SHARD_BYTES), MOST_SHARD_BYTES)
    shards: list[list[Part]] = []
    room = 0  # in the last shard
    for part in files:
        file_bytes = part.table.file.size
        if file_bytes > size:
            shards += [[piece] for piece in part.cut(size)]
            room = 0
        elif shards and file_bytes <= room:
            shards[-1].append(part)
            room -= file_bytes
        else:
            shards.append([part])
            room = size - file_bytes
    return shards


@contextlib.contextmanager
def _scratch_folder(source: str, output: str, artifact_root: str | None) -> Iterator[str]:
    """A hidden folder under `runtime.artifact_root`, or else beside the output, which is deleted afterwards."""
    beside = f"{artifact_root.rstrip('/')}/predictions" if artifact_root else output
    scratch = hidden_beside(seen_from_anywhere(beside), "parts")
    try:
        if not storage.is_remote(scratch):
            folder = Path(scratch)
            folder.mkdir(parents=True)
            privacy.restrict(folder, privacy.readers_of_sources([source], [folder]))
        yield scratch
    finally:
        with contextlib.suppress(Exception):  # a store that cannot be reached has given its own error
            storage.delete_folder(scratch)


@contextlib.contextmanager
def _explaining_failure(beam_args: list[str]) -> Iterator[None]:
    """Turn the failure of a store or a runner into a short message. Credentials are masked there and in Beam's log."""
    secrets, make_record = secrets_in_use(beam_args), logging.getLogRecordFactory()

    def masked_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        record.msg, record.args = redact(record.getMessage(), secrets), ()
        return record

    logging.setLogRecordFactory(masked_record)
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if stop := next((cause for cause in causes(error) if isinstance(cause, SystemExit | KeyboardInterrupt)), None):
            raise stop from None  # a signal that met Beam's own runner at work in this process
        lines = redact(str(error), secrets).strip().splitlines() or [""]
        cause = " ... ".join(dict.fromkeys([lines[0][:300], lines[-1][:300]]))
        raise InputError(
            f"The Beam job failed, and nothing was written. {type(error).__name__}: {cause}\n"
            "Check runtime.beam_args, and that the workers have textmill, can read the input, and can write beside the "
            "output or in runtime.artifact_root. --verbose shows Beam's log."
        ) from None
    finally:
        logging.setLogRecordFactory(make_record)
