"""Finding things in TFX artifacts."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.io.filesystems import FileSystems
from tfx.components.trainer.fn_args_utils import FnArgs
from tfx.dsl.io import fileio
from tfx.types import Artifact, artifact_utils
from tfx.utils import path_utils

BATCH_BYTES = 1 << 20
BATCH_ROWS = 4096
MORE_INPUTS = "more_inputs"
"""The key of a Trainer's config that has the folders of the inputs which TFX's own Trainer lacks."""

Artifacts = dict[str, list[Artifact]]
"""An executor's inputs or outputs, by name."""


def parquet_files(patterns: Iterable[str]) -> list[str]:
    """The files behind TFX's `FOLDER/*` patterns. Listing the folder spares its name from being read as a glob."""
    files = []
    for pattern in patterns:
        folder = pattern.removesuffix("/*")
        files += [f"{folder}/{name}" for name in sorted(fileio.listdir(folder)) if name.endswith(".parquet")]
    return files


def split_files(examples: Artifact, split: str) -> list[str]:
    """The Parquet files of one split of an Examples artifact."""
    return parquet_files([artifact_utils.get_split_uri([examples], split)])


def read_table(path: str, columns: list[str] | None = None) -> pa.Table:
    with FileSystems.open(path) as file:
        return pq.ParquetFile(file).read(columns)


def row_groups(paths: Iterable[str], columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Read Parquet files one row group at a time, so that memory stays flat."""
    for path in paths:
        with FileSystems.open(path) as file:
            parquet = pq.ParquetFile(file)
            yield from (parquet.read_row_group(group, columns) for group in range(parquet.num_row_groups))


def text_batches(table: pa.Table, text_bytes: int = BATCH_BYTES) -> Iterator[pa.RecordBatch]:
    """Cut a table into batches with about so many bytes of text each."""
    rows_that_fit = table.num_rows * text_bytes // max(table["text"].nbytes, 1)
    batch_rows = min(max(rows_that_fit, 1), BATCH_ROWS)
    yield from (batch for batch in table.combine_chunks().to_batches(batch_rows) if batch.num_rows)


def export_folder(model: Artifact) -> Path:
    """The SavedModel inside a Model artifact."""
    return Path(path_utils.serving_model_dir(model.uri))


def earlier_outputs(output: Artifact) -> list[Path]:
    """The folders of the same output of this node's earlier steps, newest first. Some may be unfinished."""
    own = Path(output.uri)
    others = [folder for folder in own.parent.iterdir() if folder.name.isdecimal() and folder != own]
    return sorted(others, key=lambda folder: -int(folder.name))


def without_locations(custom_config: dict[str, Any]) -> dict[str, Any]:
    """A node's config less the folders that it names, which change with a move but do not affect the result."""
    return {
        key: value for key, value in custom_config.items() if key not in ("tensorboard", "checkpoints", MORE_INPUTS)
    }


def checkpoint_folder(fn_args: FnArgs) -> Path:
    """Make the folder for a Trainer's checkpoints. Only a killed training and its rerun share one, moved or not."""
    uris = [*fn_args.train_files, fn_args.transform_output, fn_args.base_model or ""]
    uris += fn_args.custom_config.get(MORE_INPUTS, {}).values()
    # The last parts of an input's path hold the id of the execution that made it.
    inputs = [[Path(uri).parts[-3:] for uri in uris], without_locations(fn_args.custom_config), fn_args.hyperparameters]
    key = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
    folder = Path(fn_args.custom_config["checkpoints"]) / key
    folder.mkdir(parents=True, exist_ok=True)
    return folder
