"""The passes between reading and surveying, which keep down the files that a range's worker must open.

Each file from the reading pass has some rows of every range. If every range opened them all, the opens would grow
with the square of the data. So a round turns each FAN_IN files into as many files that each cover a narrower range of
hashes. Each FAN_IN times as much data takes one more round, and small data takes none.

A round's jobs and its results are both a list of the SplitPlan and then the spill files, with a `Merge` in the place
of each file that is still to be written.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from . import passes, spill_files
from .plan import RangeJob, SplitPlan
from .spill_files import HashRange, SpilledRows, SpillFile, write_spill_file

FAN_IN = 16
"""The most files that one worker reads for one range of hashes."""
_EXPANSION = 8
"""Spilled rows may take this many times the bytes of their source, if they are very short or it is compressed."""


class Merge(NamedTuple):
    rows: SpilledRows
    target: str


def count_rounds(source_bytes: int) -> int:
    """Enough rounds for sources of this size. Beam needs them before any row is read; a spare one does nothing."""
    files = _EXPANSION * source_bytes / min(passes.TASK_BYTES, spill_files.SPILL_BYTES)
    return math.ceil(math.log(max(files, FAN_IN), FAN_IN)) - 1


def plan_round(folder: str, results: Sequence[Any]) -> list[SplitPlan | SpillFile | Merge]:
    """The jobs of a round that writes its files to `folder`."""
    plan, *files = results
    jobs = [plan]
    for hashes, alike in _by_range(files).items():
        if len(alike) <= FAN_IN:
            jobs += alike
        else:
            for rows in _narrower_files(alike, hashes, plan):
                jobs.append(Merge(rows, f"{folder}/{len(jobs)}.parquet"))
    return jobs


def merge(_: int, job: SplitPlan | SpillFile | Merge) -> SplitPlan | SpillFile:
    if not isinstance(job, Merge):
        return job
    return write_spill_file(job.target, job.rows.read(), job.rows.key, job.rows.hashes)


def plan_ranges(results: Sequence[Any]) -> list[RangeJob]:
    """After the last round, give each range's worker the plan and the files that hold its rows."""
    plan, *files = results
    by_range, jobs = _by_range(files), []
    for hashes in HashRange().divide(plan.ranges):
        paths = [file.path for covered, alike in by_range.items() if covered.overlaps(hashes) for file in alike]
        jobs.append(RangeJob(plan, SpilledRows(paths, plan.key, hashes)))
    return jobs


def _by_range(files: Sequence[SpillFile]) -> dict[HashRange, list[SpillFile]]:
    by_range = defaultdict(list)
    for file in files:
        by_range[file.hashes].append(file)
    return by_range


def _narrower_files(files: list[SpillFile], hashes: HashRange, plan: SplitPlan) -> Iterator[SpilledRows]:
    """The rows of each file that will take the place of these, which all cover `hashes`."""
    batches = [files[start : start + FAN_IN] for start in range(0, len(files), FAN_IN)]
    largest_batch = max(sum(file.bytes for file in batch) for batch in batches)
    for part in hashes.divide(1 + largest_batch // spill_files.SPILL_BYTES):
        for batch in batches:
            yield SpilledRows([file.path for file in batch], plan.key, part)
