"""The end of TextIngest's first pass: check the data as a whole, and plan the passes over its ranges."""

from collections import Counter
from dataclasses import dataclass

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.splitting import TRAIN
from .classes import Classes, check_classes, label_notes
from .findings import describe
from .spill import Spill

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
    spilled_files: list[str]
    ranges: int
    rows: dict[int, int]
    """The spilled rows of each source."""
    templated: bool
    """Whether the texts differ only by their ids, so that each text must be a family of its own."""
    skipped_rows: int
    notes: list[str]


def plan_ranges(request: IngestRequest, spills: list[Spill]) -> list[SplitPlan]:
    """Choose the classes, refuse unusable data, and give each range's worker the plan."""
    settings = request.settings
    rows = {origin: sum(spill.rows for spill in spills if spill.origin == origin) for origin in request.sources}
    training = [spill for spill in spills if spill.origin == TRAIN]
    classes = Classes.choose(
        sum((spill.label_rows for spill in training), Counter()),
        sum((spill.label_lists for spill in training), Counter()),
        rows[TRAIN],
        request.served_labels,
        settings,
    )
    skipped_notes = describe(spill.findings for spill in spills)
    check_classes(rows[TRAIN], classes, skipped_notes, settings)
    for origin, source in request.sources.items():
        if not rows[origin]:
            raise InputError(" ".join([f"{source} has no row with both a text and a label.", *skipped_notes]))

    all_label_rows = sum((spill.label_rows for spill in spills), Counter[str]())
    notes = request.notes + skipped_notes + label_notes(all_label_rows, classes, settings)
    if templated := _is_templated(training):
        notes.append(
            "Most texts differ only in punctuation or an id, so each was split as a text of its own. "
            "The test score says little about texts with other wording."
        )
    plan = SplitPlan(
        request,
        classes,
        spilled_files=[file for spill in spills for file in spill.files],
        ranges=1 + sum(spill.bytes for spill in spills) // RANGE_BYTES,
        rows=rows,
        templated=templated,
        skipped_rows=sum(spill.skipped_rows for spill in spills),
        notes=notes,
    )
    return [plan] * plan.ranges


def _is_templated(spills: list[Spill]) -> bool:
    """Whether there are too few families to fill three splits, though there are plenty of different texts."""
    families = len(set().union(*(spill.families for spill in spills)))
    texts = len(set().union(*(spill.digests for spill in spills)))
    return (families < 100 and texts > 5 * families) or (families < 20 and texts > 1.5 * families)
