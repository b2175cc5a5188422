"""A trained network in a file, which is all that passes from training to the stages after it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from ...config.sections.classifier import ClassifierSettings
from ...formats.records.manifest import Epoch
from ..checkpoint import read_checkpoint, write_checkpoint
from .blueprint import Statistics


class NetworkRecord(BaseModel):
    """How a network was built and trained."""

    name: str
    settings: ClassifierSettings
    used_settings: set[str]
    """The keys of the `classifier` section that had an effect on it."""
    history: list[Epoch]
    best_epoch: int
    parameters: int
    """How many numbers were trained."""
    statistics_layout: dict[str, int]
    """How many arrays each group of its survey's statistics has."""
    notes: list[str] = []
    """Sentences for the user."""


@dataclass(frozen=True)
class SavedNetwork:
    """The file holds the validation logits, then the survey's statistics, then the weights."""

    file: Path
    record: NetworkRecord
    validation_logits: np.ndarray
    """[rows, labels], with no rows if the network was trained without validation."""

    @classmethod
    def write(
        cls,
        file: Path,
        record: NetworkRecord,
        validation_logits: np.ndarray,
        statistics: Statistics,
        weights: Sequence[ArrayLike],
    ) -> Self:
        write_checkpoint(file, record, [validation_logits, *itertools.chain(*statistics.values()), *weights])
        return cls(file, record, validation_logits)

    @classmethod
    def read(cls, file: Path) -> Self:
        record, (validation_logits,) = read_checkpoint(file, NetworkRecord, count=1)
        return cls(file, record, validation_logits)

    def read_weights(self) -> tuple[Statistics, list[np.ndarray]]:
        """The survey's statistics, and the value of each variable of the network's state."""
        _, arrays = read_checkpoint(self.file, NetworkRecord)
        rest = iter(arrays[1:])
        statistics = {name: list(itertools.islice(rest, size)) for name, size in self.record.statistics_layout.items()}
        return statistics, list(rest)
