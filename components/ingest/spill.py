"""TextIngest's first pass: check each row, and spill the usable ones to files sorted by digest.

Any range of digests can then be read back from all the files. That shuffles the rows and brings the copies of
a text together, without sending them through Beam, whose local runner would hold them all in memory.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats import storage
from ...formats.splitting import digests_and_families, hash_places, text_digests, time_place
from ...formats.tables.rows import read_batches
from .findings import Finding, too_many_classes
from .passes import ReadTask

LABEL_JOINER = "\n"  # which no label holds
SPILL_BYTES = 32 << 20
_ROW_GROUP_BYTES = 1 << 19
_ROW_OVERHEAD = 100


@dataclass
class Spill:
    origin: int
    """The split that these rows were given as. Training data is still to be divided."""
    files: list[str] = field(default_factory=list)
    rows: int = 0
    bytes: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, Finding] = field(default_factory=lambda: defaultdict(Finding))
    """By what the rows lack. A row may lack several things."""
    skipped_rows: int = 0


def spill_rows(folder: str, settings: DataSettings, number: int, task: ReadTask) -> Spill:
    spill = Spill(origin=task.source)
    held: list[pa.Table] = []

    def flush() -> None:
        table = pa.concat_tables(held).sort_by("family")
        held.clear()
        spill.files.append(f"{folder}/{number}-{len(spill.files)}.parquet")
        rows = max(1, table.num_rows * _ROW_GROUP_BYTES // table.nbytes)
        with storage.create_file(spill.files[-1]) as file:
            pq.write_table(table, file, rows, use_dictionary=["file"], compression="none", write_statistics=["family"])

    for batch in read_batches(task.parts):
        if (usable := _skip_incomplete(batch, spill)).num_rows:
            held.append(_prepare(usable, spill, settings))
        if len(spill.labels) > settings.max_classes:
            raise too_many_classes(settings)
        if sum(table.nbytes for table in held) > SPILL_BYTES:
            flush()
    if held:
        flush()
    return spill


def read_range(files: Iterable[str], index: int, count: int, *, texts: bool) -> pa.Table:
    """The rows whose digests lie in one of `count` equal ranges, from all the spilled files."""
    low, high = (index << 64) // count, ((index + 1) << 64) // count - 1
    tables = []
    for path in files:
        with storage.open_file(path) as file:
            parquet = pq.ParquetFile(file)
            names = parquet.schema_arrow.names
            bounds = [
                parquet.metadata.row_group(group).column(names.index("family")).statistics
                for group in range(parquet.num_row_groups)
            ]
            groups = [group for group, digests in enumerate(bounds) if digests.min <= high and digests.max >= low]
            table = parquet.read_row_groups(groups, [name for name in names if texts or name != "text"])
        digests = table["family"].to_numpy()
        tables.append(table[digests.searchsorted(np.uint64(low)) : digests.searchsorted(np.uint64(high), "right")])
    return pa.concat_tables(tables)


def _skip_incomplete(batch: pa.RecordBatch, spill: Spill) -> pa.RecordBatch:
    lacks = {"text": _blank(batch["text"]), "label": pc.list_value_length(batch["labels"]).to_numpy() == 0}
    if "time" in batch.schema.names:
        lacks["time"] = _blank(batch["time"])
    for what, rows in lacks.items():
        if rows.any():
            spill.skipped[what] += Finding.of(batch.filter(rows))
    skipped = np.any(list(lacks.values()), axis=0)
    spill.skipped_rows += int(skipped.sum())
    return batch.filter(~skipped) if skipped.any() else batch


def _prepare(batch: pa.RecordBatch, spill: Spill, settings: DataSettings) -> pa.Table:
    given = batch.schema.names
    digests, families = digests_and_families(batch["text"])
    units = families
    if "group" in given:  # a row with no group is a group of its own
        units = np.where(_blank(batch["group"]), families, text_digests(batch["group"]))
    places, weights = hash_places(units), np.ones(batch.num_rows)
    if "time" in given:
        advice = "Write times as 2024-03-01 or 2024-03-01 14:30:00, since other orders of day and month are ambiguous."
        places = _parse(batch, "time", time_place, advice)
    if "weight" in given:
        weights = _parse(batch, "weight", _weight, "Write a number of 0 or more, with a point for decimals, as in 0.5.")
    spill.rows += batch.num_rows
    spill.bytes += pc.sum(pc.binary_length(batch["text"])).as_py() + _ROW_OVERHEAD * batch.num_rows
    spill.labels.update({pair["values"]: pair["counts"] for pair in batch["labels"].flatten().value_counts().tolist()})
    return pa.table(
        {
            "text": batch["text"],
            "labels": pc.binary_join(batch["labels"], LABEL_JOINER),
            "weight": weights.astype(np.float32),
            "digest": digests,
            "family": families,
            "file": batch["file"],
            "line": batch["line"],
            **{name: batch[name] for name in sorted(given) if name.startswith("column:")},
            "origin": np.full(batch.num_rows, spill.origin, np.int8),
            "unit": units,
            "place": places,
        }
    )


def _blank(cells: pa.Array) -> np.ndarray:
    return pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).to_numpy(zero_copy_only=False)


def _weight(cell: str) -> float:
    weight = float(cell) if cell.strip() else 1.0
    if not 0 <= weight < 1e30:
        raise ValueError(cell)
    return weight


def _parse(batch: pa.RecordBatch, column: str, parse: Callable[[str], float], advice: str) -> np.ndarray:
    values = np.empty(batch.num_rows)
    for row, cell in enumerate(batch[column].to_numpy(zero_copy_only=False)):
        try:
            values[row] = parse(cell)
        except (ValueError, OverflowError) as error:
            where = f"{batch['file'][row]}, line {batch['line'][row]}"
            raise InputError(f"{where}: {cell[:40]!r} is not a {column}. {advice}") from error
    return values
