"""TextIngest's later passes, a range of digests at a time: choose the splits, write them, and profile them."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats import storage
from ...formats.labels import choose_spellings, class_key, respell
from ...formats.records.profile import DataProfile
from ...formats.splitting import SPLITS, TEST, TRAIN, VALIDATION, Splitter
from .findings import Finding, check_classes, class_notes, describe, spelling_notes
from .spill import LABEL_JOINER, Spill, read_range

RANGE_BYTES = 14 << 20
FILE_BYTES = 16 << 20
_SAMPLE_ROWS = 50_000


@dataclass
class SplitPlan:
    uri: str
    settings: DataSettings
    sources: dict[int, str]
    """By the split that each was given as."""
    notes: list[str]
    spilled: list[str] = field(default_factory=list)
    ranges: int = 0
    spellings: dict[str, str] = field(default_factory=dict)
    skipped: int = 0


@dataclass
class Survey:
    plan: SplitPlan | None
    """Carried on by the first range alone, as in Written."""
    sample: list[tuple[float, int]]
    """Places and units."""
    firsts: dict[str, tuple[float, int]]
    """The lowest place of each class, and its unit."""


@dataclass
class Written:
    plan: SplitPlan | None
    rows: Counter[str] = field(default_factory=Counter)
    labels: dict[str, Counter[str]] = field(default_factory=lambda: {split: Counter() for split in SPLITS})
    lengths: Counter[int] = field(default_factory=Counter)
    findings: dict[str, Finding] = field(default_factory=dict)
    multi_label: bool = False


def plan_ranges(start: SplitPlan, spills: list[Spill]) -> list[SplitPlan]:
    settings = start.settings
    skipped = describe([spill.skipped for spill in spills])
    own = sum((spill.labels for spill in spills if spill.origin == TRAIN), Counter[str]())
    every = sum((spill.labels for spill in spills), Counter[str]())
    spellings = choose_spellings(every, settings) | choose_spellings(own, settings)
    classes = Counter[str]()
    for label, count in own.items():
        classes[spellings[class_key(label, settings)]] += count
    rows = {origin: sum(spill.rows for spill in spills if spill.origin == origin) for origin in start.sources}
    check_classes(rows[TRAIN], classes, skipped, settings)
    for origin, source in start.sources.items():
        if not rows[origin]:
            raise InputError(" ".join([f"{source} has no row with both a text and a label.", *skipped]))
    plan = SplitPlan(
        start.uri,
        settings,
        start.sources,
        start.notes + skipped + spelling_notes(every, spellings, settings),
        spilled=[file for spill in spills for file in spill.files],
        ranges=1 + sum(spill.bytes for spill in spills) // RANGE_BYTES,
        spellings=spellings,
        skipped=sum(spill.skipped_rows for spill in spills),
    )
    return [plan] * plan.ranges


def survey_range(index: int, plan: SplitPlan) -> Survey:
    table = _load(index, plan, {}, texts=False)
    rows = table.filter(pc.equal(table["origin"], TRAIN)).select(["family", "labels", "place", "unit"]).to_pandas()
    sample = rows.drop_duplicates(["family", "place"]).sort_values(["family", "place"])
    sample = sample[: 1 + _SAMPLE_ROWS // plan.ranges]
    firsts: dict[str, tuple[float, int]] = {}
    for row in rows.sort_values(["place", "unit"]).drop_duplicates("labels").itertuples():
        for label in row.labels.split(LABEL_JOINER):
            firsts.setdefault(label, (row.place, row.unit))
    places = list(zip(sample["place"].tolist(), sample["unit"].tolist(), strict=True))
    return Survey(plan if index == 0 else None, places, firsts)


def fit_splitter(surveys: list[Survey]) -> list[tuple[SplitPlan, Splitter]]:
    (plan,) = (survey.plan for survey in surveys if survey.plan)
    firsts: dict[str, tuple[float, int]] = {}
    for survey in surveys:
        firsts |= {label: min(first, firsts.get(label, first)) for label, first in survey.firsts.items()}
    if len(firsts) < 2:
        raise InputError(
            f"Nearly all texts of {plan.sources[TRAIN]} are also in the test or validation data, which leaves under "
            "two classes to train on. Give separate rows, or leave out --test and --validation to have some held out."
        )
    sample = (row for survey in surveys for row in survey.sample)
    held_out = [split for split in (VALIDATION, TEST) if split not in plan.sources]
    return [(plan, Splitter.fit(sample, [unit for _, unit in firsts.values()], held_out, plan.settings))] * plan.ranges


def write_range(index: int, job: tuple[SplitPlan, Splitter]) -> Written:
    plan, splitter = job
    written = Written(plan if index == 0 else None)
    table = _load(index, plan, written.findings, texts=True)
    origins = table["origin"].to_numpy()
    splits = np.where(origins == TRAIN, splitter.assign(table["place"].to_numpy(), table["unit"].to_numpy()), origins)
    table = table.drop_columns(["origin", "place", "unit"]).append_column("split", pa.array(splits))
    table = _drop(table, splits > _among_copies(table, splits, "min"), "straddling", written.findings)
    # Whatever differs between copies settles their order, with the position in the input last.
    keys = ["family", *(name for name in table.column_names if name not in ("family", "file", "line")), "file", "line"]
    table = table.sort_by([(key, "ascending") for key in keys])
    _find_copies(table, written.findings)
    for split, name in enumerate(SPLITS):
        rows = table.filter(pc.equal(table["split"], split)).drop_columns(["split"])
        _write(rows, f"{plan.uri}/Split-{name}/part-{index:05}", name, written)
    return written


def write_profile(ranges: list[Written]) -> None:
    (plan,) = (written.plan for written in ranges if written.plan)
    rows = sum((written.rows for written in ranges), Counter[str]())
    for split in SPLITS:
        if not rows[split]:
            raise InputError(
                f"No {split} rows are left, since each of their texts is also in another split. "
                "Give --validation and --test texts that are not in the other data."
            )
    findings = [written.findings for written in ranges]
    dropped = sum(found[kind].count for found in findings for kind in found if kind not in ("repeated", "conflicting"))
    labels = {
        split: dict(sorted(sum((written.labels[split] for written in ranges), Counter[str]()).items()))
        for split in SPLITS
    }
    lengths, counts = np.array(sorted(sum((written.lengths for written in ranges), Counter[int]()).items())).T
    middle = np.searchsorted(counts.cumsum(), [(rows["train"] + 1) // 2, rows["train"] // 2 + 1])
    DataProfile(
        rows={**{split: rows[split] for split in SPLITS}, "skipped": plan.skipped + dropped},
        labels=labels,
        multi_label=any(written.multi_label for written in ranges),
        mean_length=float(np.average(lengths, weights=counts)),
        median_length=float(lengths[middle].mean()),
        notes=plan.notes + describe(list(findings)) + class_notes(labels),
    ).write(plan.uri)


def _load(index: int, plan: SplitPlan, findings: dict[str, Finding], *, texts: bool) -> pa.Table:
    """A range's rows with one spelling for each class, less those that occur in given test or validation data."""
    table = read_range(plan.spilled, index, plan.ranges, texts=texts)
    cells = table["labels"].combine_chunks().dictionary_encode()
    classes = (respell(cell.split(LABEL_JOINER), plan.spellings, plan.settings) for cell in cells.dictionary.tolist())
    labels = pa.array([LABEL_JOINER.join(sorted(names)) for names in classes], pa.string()).take(cells.indices)
    table = table.set_column(table.column_names.index("labels"), "labels", labels)
    for split in (TEST, VALIDATION):
        origins = table["origin"].to_numpy()
        copied = (origins < split) & (_among_copies(table, origins, "max") == split)
        table = _drop(table, copied, f"in {SPLITS[split]}", findings)
    return table


def _among_copies(table: pa.Table, values: np.ndarray, extreme: str) -> np.ndarray:
    """For each row, the least or greatest of the values of the rows that share its text."""
    _, first, texts = np.unique(table["family"].to_numpy(), return_index=True, return_inverse=True)
    extremes = values[first]
    (np.minimum if extreme == "min" else np.maximum).at(extremes, texts, values)
    return extremes[texts]


def _drop(table: pa.Table, unwanted: np.ndarray, reason: str, findings: dict[str, Finding]) -> pa.Table:
    if not unwanted.any():
        return table
    findings[reason] = Finding.of(table.filter(unwanted))
    return table.filter(~unwanted)


def _find_copies(table: pa.Table, findings: dict[str, Finding]) -> None:
    by_line = table.select(["family", "labels", "file", "line"]).sort_by([("file", "ascending"), ("line", "ascending")])
    classes = by_line["labels"].combine_chunks().dictionary_encode().indices.to_numpy()
    positions = np.arange(by_line.num_rows)
    repeated = positions > _among_copies(by_line, positions, "min")
    conflicting = _among_copies(by_line, classes, "min") != _among_copies(by_line, classes, "max")
    findings.update(repeated=Finding.of(by_line.filter(repeated)), conflicting=Finding.of(by_line.filter(conflicting)))


def _write(rows: pa.Table, prefix: str, split: str, written: Written) -> None:
    if not rows.num_rows:
        return
    labels = pc.split_pattern(rows["labels"], LABEL_JOINER)
    names = pc.list_flatten(labels)
    written.rows[split] = rows.num_rows
    written.labels[split].update({pair["values"]: pair["counts"] for pair in names.value_counts().tolist()})
    written.multi_label |= len(names) > rows.num_rows
    if split == "train":
        written.lengths.update(pc.utf8_length(rows["text"]).to_numpy().tolist())
    rows = rows.set_column(rows.column_names.index("labels"), "labels", labels)
    step = max(1, rows.num_rows * FILE_BYTES // rows["text"].nbytes)
    for number, start in enumerate(range(0, rows.num_rows, step)):
        with storage.create_file(f"{prefix}-{number:03}.parquet") as file:
            part = rows[start : start + step]
            pq.write_table(part, file, use_dictionary=["file"], compression="none", write_statistics=False)
