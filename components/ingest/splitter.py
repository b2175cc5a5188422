"""The rule that gives each row of the training data its split.

Each row has a place on a line: a hash of its unit, or its time. Training rows come first on that line, then
validation, then test. A row's unit is what must stay together: its group if it has one, or else its family.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.splitting import TEST, TRAIN, VALIDATION

_ENOUGH_HELD_OUT = 5


@dataclass
class Splitter:
    """Gives each row its split, by where its place lies between two borders."""

    validation_from: float
    test_from: float
    always_train: np.ndarray
    """The units that train wherever they lie, as uint64."""

    @classmethod
    def fit(
        cls,
        places: np.ndarray,
        units: np.ndarray,
        always_train: np.ndarray,
        held_out: Collection[int],
        settings: DataSettings,
    ) -> "Splitter":
        """Set the borders of the splits in `held_out`, from the places and units [rows] of a sample.

        The shares fix the borders between hashes, so that rows stay put as data grows. A border moves only
        for times, and where the data is so small that a split would get almost nothing.
        """
        # The places that may still be held out, in order. The very first always trains.
        free = np.unique(places[~np.isin(units, always_train) & (places > places.min())])
        free_count = len(free)
        borders, share_before = {VALIDATION: math.inf, TEST: math.inf}, 1.0
        for split in sorted(held_out, reverse=True):
            left_for_validation = int(split == TEST and VALIDATION in held_out)
            if len(free) <= left_for_validation:
                raise _too_few(settings)
            share = settings.test_share if split == TEST else settings.validation_share
            share_before -= share
            if settings.time_column:
                border = float(np.quantile(places, share_before, method="higher"))
                fewest_places = 1  # many rows may share the latest time
            else:
                border = share_before
                most_of_share = max(1, round(0.75 * share * free_count))
                fewest_places = min(most_of_share, _ENOUGH_HELD_OUT, len(free) - left_for_validation)
            last_place_to_leave = free[0] if left_for_validation else places.min()
            borders[split] = max(min(border, free[-fewest_places]), math.nextafter(last_place_to_leave, math.inf))
            free = free[free < borders[split]]
        return cls(borders[VALIDATION], borders[TEST], always_train)

    def assign(self, places: np.ndarray, units: np.ndarray) -> np.ndarray:
        """The split of each row, from places and units [rows]."""
        splits = np.select([places >= self.test_from, places >= self.validation_from], [TEST, VALIDATION], TRAIN)
        return np.where(np.isin(units, self.always_train), TRAIN, splits)


def _too_few(settings: DataSettings) -> InputError:
    column = settings.group_column or settings.time_column
    what = f"values in column {column!r}" if column else "texts"
    return InputError(
        f"The data has too few different {what} to hold out rows for validation and test. "
        "Add more, or give those rows with --validation and --test."
    )
