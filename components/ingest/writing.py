"""TextIngest's last pass: write each range's rows to their splits, then the profile of them all."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...config.errors import InputError
from ...formats import storage
from ...formats.findings import Finding, Findings, Reason, describe, skip_rows
from ...formats.label_check.census import count_values
from ...formats.labels import resolve_label_map
from ...formats.records.profile import DataProfile
from ...formats.splitting import SPLITS, TEST, TRAIN
from .classes import split_notes
from .plan import SplitPlan
from .ranges import load_range, reduce_by_key, with_column
from .spill import LABEL_JOINER
from .survey import WriteJob

FILE_BYTES = 16 << 20


@dataclass
class RangeTotals:
    """What one range's worker wrote."""

    plan: SplitPlan | None
    """Only the first range passes it on, to save sending many copies."""
    rows: Counter[str] = field(default_factory=Counter)
    labels: dict[str, Counter[str]] = field(default_factory=lambda: {split: Counter() for split in SPLITS})
    lengths: Counter[int] = field(default_factory=Counter)
    """The training texts of each length."""
    findings: Findings = field(default_factory=dict)


def write_range(index: int, job: WriteJob) -> RangeTotals:
    totals = RangeTotals(job.range.plan if index == 0 else None)
    rows = load_range(job.range, totals.findings, texts=True)
    rows = _shuffle(_assign_splits(rows, job, totals.findings))
    rows = _thin_frequent_families(rows, job, totals.findings)
    totals.findings |= _find_copies(rows)
    starts = rows["split"].to_numpy().searchsorted(range(len(SPLITS) + 1))
    for split, name in enumerate(SPLITS):
        split_rows = rows[starts[split] : starts[split + 1]].drop_columns(["split"])
        if not split_rows.num_rows:
            continue
        split_rows = with_column(split_rows, "labels", pc.split_pattern(split_rows["labels"], LABEL_JOINER))
        _write_files(split_rows, f"{job.range.plan.request.examples_uri}/Split-{name}/part-{index:05}")
        totals.rows[name] = split_rows.num_rows
        totals.labels[name].update(count_values(pc.list_flatten(split_rows["labels"])))
        if split == TRAIN:
            totals.lengths.update(pc.utf8_length(split_rows["text"]).to_numpy().tolist())
    return totals


def write_profile(ranges: list[RangeTotals]) -> None:
    (plan,) = (totals.plan for totals in ranges if totals.plan)
    rows = sum((totals.rows for totals in ranges), Counter[str]())
    row_notes = describe(totals.findings for totals in ranges)
    for split in SPLITS:
        if not rows[split]:
            advice = "Give --validation and --test texts that are not in the other data, labelled as that is."
            raise InputError(" ".join([f"No {split} rows are left.", *row_notes, advice]))
    labels = {
        split: dict(sorted(sum((totals.labels[split] for totals in ranges), Counter[str]()).items()))
        for split in SPLITS
    }
    mean_length, median_length = _mean_and_median(sum((totals.lengths for totals in ranges), Counter[int]()))
    rows_read = plan.skipped_rows + sum(plan.rows.values())
    settings = plan.request.settings
    DataProfile(
        rows={**{split: rows[split] for split in SPLITS}, "skipped": rows_read - rows.total()},
        labels=labels,
        multi_label=plan.classes.multi_label,
        mean_length=mean_length,
        median_length=median_length,
        label_map={old: plan.classes.names.of(old) for old in resolve_label_map(settings)},
        label_case=settings.label_case,
        stray_labels=plan.classes.strays,
        notes=plan.notes + row_notes + split_notes(labels),
    ).write(plan.request.examples_uri)


def _assign_splits(rows: pa.Table, job: WriteJob, findings: Findings) -> pa.Table:
    """Add the column `split`. A family that groups or times would divide keeps only its rows in the earliest split."""
    origins = rows["origin"].to_numpy()
    assigned = job.splitter.assign(rows["place"].to_numpy(), rows["unit"].to_numpy())
    splits = np.where(origins == TRAIN, assigned, origins)
    rows = rows.drop_columns(["origin", "place", "unit"]).append_column("split", [splits])
    earliest_splits = reduce_by_key(np.minimum, splits, rows["family"])
    return skip_rows(rows, splits > earliest_splits, Reason.IN_EARLIER_SPLIT, findings)


def _shuffle(rows: pa.Table) -> pa.Table:
    """Sort by split, then by hash. Copies are ordered by their other cells, so the input's order does not matter."""
    first, last = ["split", "family", "digest"], ["file", "line"]
    others = [name for name in rows.column_names if name not in first + last]
    return rows.sort_by([(key, "ascending") for key in first + others + last])


def _thin_frequent_families(rows: pa.Table, job: WriteJob, findings: Findings) -> pa.Table:
    """Of a frequent family that could not be sent to training, hold out one row. `rows` must be shuffled.

    Given test data stays whole: its score is reported on the rows as given, and the gate counts a family once.
    """
    families, splits = rows["family"].to_numpy(), rows["split"].to_numpy()
    is_given_test = (splits == TEST) & (TEST in job.range.plan.rows)
    follows_a_copy = np.zeros(len(families), bool)
    follows_a_copy[1:] = families[1:] == families[:-1]
    surplus = np.isin(families, job.frequent_families) & follows_a_copy & (splits != TRAIN) & ~is_given_test
    return skip_rows(rows, surplus, Reason.TOO_FREQUENT, findings)


def _find_copies(rows: pa.Table) -> Findings:
    """Find the rows that repeat an earlier line's family, and those whose very text has another label elsewhere."""
    rows = rows.select(["digest", "family", "labels", "file", "line"])
    rows = rows.sort_by([("file", "ascending"), ("line", "ascending")])
    positions = np.arange(rows.num_rows)
    repeated = positions > reduce_by_key(np.minimum, positions, rows["family"])
    copies = rows.filter(np.isin(rows["family"].to_numpy(), rows["family"].to_numpy()[repeated]))
    label_numbers = copies["labels"].combine_chunks().dictionary_encode().indices.to_numpy()
    lowest, highest = (reduce_by_key(extreme, label_numbers, copies["digest"]) for extreme in (np.minimum, np.maximum))
    return {
        Reason.REPEATED: Finding.of(rows.filter(repeated)),
        Reason.CONFLICTING: Finding.of(copies.filter(lowest != highest)),
    }


def _write_files(rows: pa.Table, prefix: str) -> None:
    rows_per_file = max(1, rows.num_rows * FILE_BYTES // rows["text"].nbytes)
    for number, start in enumerate(range(0, rows.num_rows, rows_per_file)):
        with storage.create_file(f"{prefix}-{number:03}.parquet") as file:
            part = rows[start : start + rows_per_file]
            pq.write_table(part, file, use_dictionary=["file"], compression="none", write_statistics=False)


def _mean_and_median(occurrences: Counter[int]) -> tuple[float, float]:
    values, counts = np.array(sorted(occurrences.items())).T
    total = counts.sum()
    middle_two = np.searchsorted(counts.cumsum(), [(total + 1) // 2, total // 2 + 1])
    return float(np.average(values, weights=counts)), float(values[middle_two].mean())
