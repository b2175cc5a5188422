"""TextIngest's first pass: check each row, and spill the usable ones to temporary files, partitioned by family.

Reading the files back by ranges of families shuffles the rows and brings the copies of a text together, without
sending them through Beam, whose local runner would hold them all in memory.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.findings import Finding, Findings, Reason
from ...formats.label_check.census import LabelCensus
from ...formats.splitting import digests_and_families, text_digests
from ...formats.tables.rows import is_blank, read_batches
from . import spill_files
from .classes import too_many_classes
from .passes import ReadTask
from .spill_files import HashRange, Key, SpillFile, write_spill_file
from .times import read_times

LABEL_JOINER = "\n"
"""Joins a row's labels into one string. No label holds a line break."""
NO_GROUP = 0
DISTINCT_LIMIT = 1000
"""Distinct values are collected only to tell a few from many, so a collection stops growing beyond this size."""
_ROW_OVERHEAD_BYTES = 100
_MAYBE_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2},\d{3}\s*")


@dataclass
class Spill:
    """What one worker read."""

    origin: int
    """The split that these rows were given as. Training data is still to be divided."""
    files: list[SpillFile] = field(default_factory=list)
    bytes: int = 0
    labels: LabelCensus = field(default_factory=LabelCensus)
    """Of the usable rows, which it also counts."""
    time_examples: dict[str, str] = field(default_factory=dict)
    families: set[int] = field(default_factory=set)
    digests: set[int] = field(default_factory=set)
    findings: Findings = field(default_factory=lambda: defaultdict(Finding))
    skipped_rows: int = 0
    """Not the sum of the findings, since a row may lack several things."""

    def count(self, batch: pa.RecordBatch, digests: np.ndarray, families: np.ndarray) -> None:
        """Add a batch of usable rows to the totals."""
        self.bytes += pc.sum(pc.binary_length(batch["text"])).as_py() + _ROW_OVERHEAD_BYTES * batch.num_rows
        self.labels.count(batch)
        for distinct, hashes in ((self.digests, digests), (self.families, families)):
            if len(distinct) <= DISTINCT_LIMIT:
                distinct.update(np.unique(hashes)[: DISTINCT_LIMIT + 1].tolist())


def spill_rows(folder: str, settings: DataSettings, task_number: int, task: ReadTask) -> Spill:
    """Read a task's rows, and write the usable ones to files in `folder`."""
    spill = Spill(origin=task.source)
    held: list[pa.Table] = []

    def flush() -> None:
        rows, path = pa.concat_tables(held), f"{folder}/{task_number}-{len(spill.files)}.parquet"
        held.clear()
        # The whole data decides the key. If this task's rows mislead, the file is only slower to read.
        spill.files.append(write_spill_file(path, rows, partition_key([spill]), HashRange()))

    held_bytes = 0
    for batch in _one_ahead(read_batches(task.parts, spill.findings)):
        if (usable := _skip_incomplete(batch, spill)).num_rows:
            held.append(_spilled_columns(usable, spill, settings))
            held_bytes += held[-1].nbytes
        if len(spill.labels.label_rows) > settings.max_classes:
            raise too_many_classes(settings)
        if held_bytes > spill_files.SPILL_BYTES:
            flush()
            held_bytes = 0
    if held:
        flush()
    return spill


def _one_ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Read each batch in another thread while the one before it is hashed. Arrow releases the interpreter's lock."""
    with ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(next, batches, None)
        while (batch := upcoming.result()) is not None:
            upcoming = pool.submit(next, batches, None)
            yield batch


def partition_key(spills: Sequence[Spill]) -> Key:
    """`family`, unless there are too few families to fill three splits though there are plenty of different texts."""
    families = len(set().union(*(spill.families for spill in spills)))
    texts = len(set().union(*(spill.digests for spill in spills)))
    is_templated = (families < 100 and texts > 5 * families) or (families < 20 and texts > 1.5 * families)
    return "digest" if is_templated else "family"


def _skip_incomplete(batch: pa.RecordBatch, spill: Spill) -> pa.RecordBatch:
    lacking = {
        Reason.NO_TEXT: is_blank(batch["text"]),
        Reason.NO_LABEL: pc.list_value_length(batch["labels"]).to_numpy() == 0,
    }
    if "time" in batch.schema.names:
        lacking[Reason.NO_TIME] = is_blank(batch["time"])
    for reason, rows in lacking.items():
        if rows.any():
            spill.findings[reason] += Finding.of(batch.filter(rows))
    skipped = np.any(list(lacking.values()), axis=0)
    spill.skipped_rows += int(skipped.sum())
    return batch.filter(~skipped) if skipped.any() else batch


def _spilled_columns(batch: pa.RecordBatch, spill: Spill, settings: DataSettings) -> pa.Table:
    """Hash and parse a batch's cells. Every source gets the same columns, so that their rows can be joined."""
    given = batch.schema.names
    digests, families = digests_and_families(batch["text"])
    spill.count(batch, digests, families)
    groups = np.full(batch.num_rows, NO_GROUP, np.uint64)
    times, weights = np.zeros(batch.num_rows), np.ones(batch.num_rows)
    if "group" in given:
        groups = np.where(is_blank(batch["group"]), groups, text_digests(batch["group"]))
    if "time" in given:
        times = read_times(batch, settings.time_format, spill.time_examples)
    if "weight" in given:
        weights = _read_weights(batch)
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
            "group": groups,
            "time": times,
        }
    )


def _read_weights(batch: pa.RecordBatch) -> np.ndarray:
    weights = np.empty(batch.num_rows)
    for row, cell in enumerate(batch["weight"].to_numpy(zero_copy_only=False)):
        try:
            weights[row] = _parse_weight(cell)
        except ValueError as error:
            raise InputError(
                f"{batch['file'][row]}, line {batch['line'][row]}: {cell[:40]!r} is not a weight. Write a number of "
                "0 or more, with a point for decimals and no mark between thousands, as in 0.5 or 1500."
            ) from error
    return weights


def _parse_weight(cell: str) -> float:
    if "," in cell and not _MAYBE_THOUSANDS.fullmatch(cell):
        cell = cell.replace(",", ".")
    weight = float(cell) if cell.strip() else 1.0
    if not 0 <= weight < 1e30:
        raise ValueError(cell)
    return weight
