"""Which split a row belongs to.

Each row has a place on a line: a hash of its text or group, or its time. Training rows come first on that line,
then validation, then test. A row's unit is what must stay together: the copies of a text, or a group.
"""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ..config.errors import InputError
from ..config.sections.data import DataSettings

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
_ENOUGH_HELD_OUT = 5


def text_digest(text: str) -> int:
    """Workspaces store these to know what each version trained on, so this function must never change."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return xxhash.xxh3_64_intdigest(plain.encode())


def text_digests(texts: pa.StringArray) -> np.ndarray:
    """`text_digest` of each text, several times faster for printable ASCII with single spaces."""
    lowered = pc.ascii_lower(pc.ascii_trim(texts, " ")).cast(pa.binary())
    digests = np.fromiter(map(xxhash.xxh3_64_intdigest, lowered.to_numpy(zero_copy_only=False)), np.uint64)
    offsets = np.frombuffer(lowered.buffers()[1], np.int32, len(lowered) + 1)
    data = np.frombuffer(lowered.buffers()[2], np.int8, offsets[-1])  # signed, so that all but ASCII is negative
    unusual = data < ord(" ")
    unusual[1:] |= (data[1:] == ord(" ")) & (data[:-1] == ord(" "))
    rows = np.unique(offsets.searchsorted(np.flatnonzero(unusual), "right") - 1)
    digests[rows] = np.fromiter(map(text_digest, texts.take(rows).to_numpy(zero_copy_only=False)), np.uint64)
    return digests


def hash_places(units: np.ndarray) -> np.ndarray:
    """From the low bits, since the high ones order the rows."""
    return (units & np.uint64(0xFFFFFFFF)) / 2.0**32


def time_place(cell: str) -> float:
    """Seconds since 1970, or the number itself. A time without a zone counts as UTC."""
    try:
        place = float(cell)
    except ValueError:
        moment = datetime.fromisoformat(cell.strip().removesuffix(" UTC"))
        place = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not math.isfinite(place):
        raise ValueError(cell)
    return place


@dataclass
class Splitter:
    validation_from: float
    test_from: float
    anchors: list[int]
    """The first unit of each class. These train wherever they lie, so that no class goes without."""

    @classmethod
    def fit(
        cls, sample: Iterable[tuple[float, int]], anchors: list[int], held_out: list[int], settings: DataSettings
    ) -> "Splitter":
        """From the places and units of a sample of rows, for the splits in `held_out`.

        The borders are fixed by the shares, so that rows stay put as data grows. They move only for time,
        and where the data is so small that a split would get almost nothing.
        """
        rows, fixed = list(sample), set(anchors)
        every = np.array([place for place, _ in rows])
        free = np.unique([place for place, unit in rows if unit not in fixed])
        free = free[free > every.min()]
        units = len(free)
        borders, end = {VALIDATION: math.inf, TEST: math.inf}, 1.0
        for split in sorted(held_out, reverse=True):
            reserved = int(split == TEST and VALIDATION in held_out)
            if len(free) <= reserved:
                raise _too_few(settings)
            share = settings.test_share if split == TEST else settings.validation_share
            end -= share
            border = float(np.quantile(every, end, method="higher")) if settings.time_column else end
            least = min(max(1, round(0.75 * share * units)), _ENOUGH_HELD_OUT, len(free) - reserved)
            if settings.time_column:
                least = 1  # many rows may share the latest time
            floor = free[0] if reserved else every.min()
            borders[split] = max(min(border, free[-least]), math.nextafter(floor, math.inf))
            free = free[free < borders[split]]
        return cls(borders[VALIDATION], borders[TEST], sorted(fixed))

    def assign(self, places: np.ndarray, units: np.ndarray) -> np.ndarray:
        splits = np.select([places >= self.test_from, places >= self.validation_from], [TEST, VALIDATION], TRAIN)
        return np.where(np.isin(units, np.array(self.anchors, np.uint64)), TRAIN, splits)


def _too_few(settings: DataSettings) -> InputError:
    column = settings.group_column or settings.time_column
    what = f"values in column {column!r}" if column else "texts"
    return InputError(
        f"The data has too few different {what} to hold out rows for validation and test. "
        "Add more, or give those rows with --validation and --test."
    )
