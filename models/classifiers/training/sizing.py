"""Fits a model's batch size and its number of epochs to the devices and the rows."""

import math
from dataclasses import dataclass

from ..networks.entry import Recipe
from .loop import LEAST_STEPS

LEAST_STEPS_PER_EPOCH, LEAST_STEPS_IN_ALL = 50, 600
"""With fewer steps, no learning rate makes up for a larger batch."""
LARGE_DATA_ROWS, HUGE_DATA_ROWS = 100_000, 500_000
MOST_TOKENS, MOST_LOGITS = 1 << 17, 1 << 17
"""One replica's part of a batch grows no further, so that it fits a small GPU and the input's queue."""


@dataclass(frozen=True)
class Workload:
    """What a training is given."""

    replicas: int
    on_gpus: bool
    rows: int
    labels: int
    padded_length: int = 1
    """How many tokens a row may take up in a batch."""


def batch_growth(recipe: Recipe, work: Workload) -> int:
    """The factor for the recipe's batch size: as much as keeps every device busy, but leaves the training enough steps.

    It goes by sizes and never by the clock, so that a run repeats.
    """
    cpu_growth = recipe.large_data_growth if work.rows >= LARGE_DATA_ROWS else 1
    wanted = recipe.gpu_growth if work.on_gpus else cpu_growth
    fitting = min(MOST_TOKENS // work.padded_length, MOST_LOGITS // work.labels) // recipe.batch_size
    for_each_replica = max(1, min(wanted, fitting))

    least_steps = max(LEAST_STEPS_PER_EPOCH, LEAST_STEPS_IN_ALL // recipe.epochs)
    affordable = work.rows // (recipe.batch_size * least_steps)
    return max(1, min(for_each_replica * work.replicas, affordable))


def default_epochs(recipe: Recipe, rows: int) -> int:
    """The recipe's own, but more on very few rows, and for some models fewer on very many."""
    if recipe.huge_data_epochs and rows >= HUGE_DATA_ROWS:
        return min(recipe.epochs, recipe.huge_data_epochs)
    steps_per_epoch = math.ceil(rows / recipe.batch_size)
    return max(recipe.epochs, math.ceil(LEAST_STEPS / steps_per_epoch))
