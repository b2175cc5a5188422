"""The end of TextIngest's first pass: check the data as a whole, and plan the passes over its ranges."""

from dataclasses import dataclass
from typing import NamedTuple

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.findings import describe
from ...formats.label_check.census import LabelCensus
from ...formats.label_check.doubts import check_labels
from ...formats.label_check.numbers import respell_numbers
from ...formats.splitting import TRAIN
from .classes import Classes, check_classes, label_notes
from .spill import Spill, partition_key
from .spill_files import Key, SpilledRows
from .times import check_one_kind

RANGE_BYTES = 14 << 20
"""How much of the data one worker holds at a time."""


@dataclass
class IngestRequest:
    """What TextIngest was asked to do."""

    examples_uri: str
    settings: DataSettings
    sources: dict[int, str]
    """By the split that each was given as."""
    served_labels: list[str]
    notes: list[str]
    """On how the sources are read."""


@dataclass
class SplitPlan:
    """What every range's worker must know of the whole data."""

    request: IngestRequest
    classes: Classes
    ranges: int
    rows: dict[int, int]
    """The spilled rows of each source."""
    key: Key
    """`digest` if the texts differ only by their ids, so that each text must be a family of its own."""
    skipped_rows: int
    notes: list[str]


class RangeJob(NamedTuple):
    """What a worker needs in order to load one range."""

    plan: SplitPlan
    rows: SpilledRows


def make_plan(request: IngestRequest, spills: list[Spill]) -> SplitPlan:
    """Choose the classes, and refuse unusable data."""
    settings = request.settings
    by_origin = {
        origin: LabelCensus.total(spill.labels for spill in spills if spill.origin == origin)
        for origin in request.sources
    }
    rows = {origin: census.rows for origin, census in by_origin.items()}
    training, everything = by_origin[TRAIN], LabelCensus.total(by_origin.values())
    numbers = _respelt_numbers(training, everything, [*request.served_labels, *settings.label_map])
    classes = Classes.choose(
        training.label_rows, training.label_lists, training.rows, request.served_labels, settings, numbers
    )
    skipped_notes = describe(spill.findings for spill in spills)
    check_classes(rows[TRAIN], classes, skipped_notes, settings)
    for origin, source in request.sources.items():
        if not rows[origin]:
            raise InputError(" ".join([f"{source} has no row with both a text and a label.", *skipped_notes]))
    check_one_kind((spill.time_examples for spill in spills), settings.time_column)
    doubts = check_labels(everything, classes.names, settings)

    notes = request.notes + skipped_notes + label_notes(everything.label_rows, classes, settings) + doubts
    key = partition_key([spill for spill in spills if spill.origin == TRAIN])
    if key == "digest":
        notes.append(
            "Most texts differ only in punctuation or an id, so each was split as a text of its own. "
            "The test score says little about texts with other wording."
        )
    return SplitPlan(
        request,
        classes,
        ranges=1 + sum(spill.bytes for spill in spills) // RANGE_BYTES,
        rows=rows,
        key=key,
        skipped_rows=sum(spill.skipped_rows for spill in spills),
        notes=notes,
    )


def _respelt_numbers(training: LabelCensus, everything: LabelCensus, fixed: list[str]) -> dict[str, str]:
    """One spelling for labels such as `1` and `1.0`. The training data decides, and the other sources follow it."""
    respelt = respell_numbers(training.numbers_by_file.values(), fixed)
    decided = [*fixed, *(label for label in training.label_rows if label not in respelt)]
    return respell_numbers(everything.numbers_by_file.values(), decided) | respelt
