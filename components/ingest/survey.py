"""TextIngest's second pass: survey each range without its texts, then fit the rule that splits the rows."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...config.errors import InputError
from ...formats import storage
from ...formats.splitting import TEST, TRAIN, VALIDATION
from .passes import scratch_folder
from .plan import RangeJob, SplitPlan
from .ranges import load_range
from .spill import LABEL_JOINER
from .spill_files import SpilledRows
from .splitter import Splitter

_SAMPLE_ROWS = 50_000
_HELD_UNITS = 50_000
_NEW_CLASS_TEXTS = 200
"""Under a time split, the earlier half of each class trains wherever it lies, up to this many texts."""
_SEVERAL_LABELS = ""
"""Stands for the rows with several labels, which need a training row as a class does."""
_FREQUENT_ROWS = 10
_FREQUENT_SHARES = {TRAIN: 0.005, VALIDATION: 0.05}
"""By source, the share of its rows at which one family would be a twentieth of a usual held-out split."""


@dataclass
class Survey:
    """What one range holds."""

    plan: SplitPlan | None
    """Only the first range passes it on, to save sending many copies."""
    rows: SpilledRows
    sample: pd.DataFrame
    """The `place` and `unit` of some rows of the training data."""
    earliest_file: str
    """Has the `label`, `place` and `unit` of the first units of each class, which with many classes are many rows."""
    family_counts: dict[int, int]
    """By source."""
    large_families: dict[int, dict[int, int]]
    """By source, the rows of each family that may turn out to be too frequent."""


@dataclass
class WriteJob:
    """What a worker needs in order to write the splits of one range."""

    range: RangeJob
    splitter: Splitter
    frequent_families: np.ndarray
    """Those that would swamp a held-out split, as uint64."""


def survey_range(index: int, job: RangeJob) -> Survey:
    plan, table = job.plan, load_range(job, {}, texts=False)
    rows = table.select(["origin", "family", "labels", "place", "unit"]).to_pandas()
    family_counts, large_families = {}, {}
    for origin, share in _FREQUENT_SHARES.items():
        sizes = rows["family"][rows["origin"] == origin].value_counts()
        family_counts[origin] = len(sizes)
        large_families[origin] = sizes[sizes > max(_FREQUENT_ROWS, share * plan.rows.get(origin, 0))].to_dict()

    training = rows[rows["origin"] == TRAIN]
    sample = _first_families(training, 1 + _SAMPLE_ROWS // plan.ranges)
    # Taking the earliest of each list of labels first leaves few rows to take apart into single labels.
    by_list = _earliest_units(training.rename(columns={"labels": "label"}), plan)
    by_label = by_list.assign(label=by_list["label"].map(_classes_of)).explode("label")
    earliest_file = f"{scratch_folder(plan.request.examples_uri)}/earliest-{index}.parquet"
    with storage.create_file(earliest_file) as file:
        pq.write_table(pa.Table.from_pandas(_earliest_units(by_label, plan), preserve_index=False), file)
    return Survey(plan if index == 0 else None, job.rows, sample, earliest_file, family_counts, large_families)


def fit_splitter(surveys: list[Survey]) -> list[WriteJob]:
    """Join the ranges' surveys into one rule, and give it to each range's worker."""
    (plan,) = (survey.plan for survey in surveys if survey.plan)
    earliest = _earliest_of_all(surveys, plan)
    if len(set(earliest["label"]) - {_SEVERAL_LABELS}) < 2:
        raise InputError(
            f"Nearly all texts of {plan.request.sources[TRAIN]} are also in the test or validation data, which leaves "
            "under two classes to train on. Give separate rows, or leave out --test and --validation to have some "
            "held out."
        )
    frequent = {origin: _frequent_families(surveys, origin, plan) for origin in _FREQUENT_SHARES}
    splitter = _fit(pd.concat([survey.sample for survey in surveys]), earliest, frequent[TRAIN], plan)
    all_frequent = np.concatenate(list(frequent.values()))
    return [WriteJob(RangeJob(plan, survey.rows), splitter, all_frequent) for survey in surveys]


def _fit(sample: pd.DataFrame, earliest: pd.DataFrame, frequent_families: np.ndarray, plan: SplitPlan) -> Splitter:
    """Fit a splitter under which every class trains, and so does every frequent family that is a unit."""
    held_out = [split for split in (VALIDATION, TEST) if split not in plan.rows]

    def fit(*always_train: np.ndarray) -> Splitter:
        places, units = sample["place"].to_numpy(), sample["unit"].to_numpy()
        return Splitter.fit(places, units, np.unique(np.concatenate(always_train)), held_out, plan.request.settings)

    classes, units = earliest.groupby("label")["unit"], earliest["unit"].to_numpy()
    ranks, class_sizes = classes.cumcount().to_numpy(), classes.transform("size").to_numpy()
    with suppress(InputError):  # with very few different times, this leaves nothing to hold out
        return fit(units[2 * ranks < class_sizes], frequent_families)
    return fit(units[ranks == 0])


def _first_families(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """The `place` and `unit` of so many rows, in order of family and place, without repeats of both."""
    last_family = np.sort(rows["family"].unique())[:count].max(initial=0)
    rows = rows[rows["family"].to_numpy() <= last_family].drop_duplicates(["family", "place"])
    return rows.sort_values(["family", "place"])[["place", "unit"]].head(count)


def _earliest_units(rows: pd.DataFrame, plan: SplitPlan) -> pd.DataFrame:
    """The first units of each label, in order: twice as many as must train, so that the earlier half is known."""
    must_train = _NEW_CLASS_TEXTS if plan.request.settings.time_column else 1
    order = np.lexsort((rows["unit"], rows["place"]))
    in_order = rows[["label", "place", "unit"]].iloc[order].drop_duplicates(["label", "unit"])
    return in_order.groupby("label").head(2 * must_train)


def _earliest_of_all(surveys: list[Survey], plan: SplitPlan) -> pd.DataFrame:
    """The first units of each label over all the ranges, without holding those of every range at once."""
    held: list[pd.DataFrame] = []
    for survey in surveys:
        with storage.open_file(survey.earliest_file) as file:
            held.append(pq.ParquetFile(file).read().to_pandas())
        if sum(map(len, held)) > max(_HELD_UNITS, 2 * len(held[0])):
            held = [_earliest_units(pd.concat(held, ignore_index=True), plan)]
    return _earliest_units(pd.concat(held, ignore_index=True), plan)


def _classes_of(joined_labels: str) -> list[str]:
    labels = joined_labels.split(LABEL_JOINER)
    return [*labels, _SEVERAL_LABELS] if len(labels) > 1 else labels


def _frequent_families(surveys: list[Survey], origin: int, plan: SplitPlan) -> np.ndarray:
    """A source's large families that are also ten times its average one. Where every text is repeated, none is."""
    average_rows = plan.rows.get(origin, 0) / max(1, sum(survey.family_counts[origin] for survey in surveys))
    sizes = {family: rows for survey in surveys for family, rows in survey.large_families[origin].items()}
    return np.array([family for family, rows in sizes.items() if rows > 10 * average_rows], np.uint64)
