"""What every kind of network offers for shrinking: a ladder of ever smaller versions of itself."""

import bisect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..network import Predictor
from ..training.rows import LabelledRows

RUNGS_PER_OCTAVE = 16
"""So many rungs down, the steps of the rounding are twice as long."""


@dataclass(frozen=True)
class SmallNetwork:
    """A shrunken network, which `write_export` takes as it does a whole one."""

    size: int
    """The bytes of its packed weights."""
    summary: str
    """What was done to it, as the end of a sentence that starts with its name."""
    for_export: Callable[[], tuple[Predictor, list[object]]]
    lookups: Sequence[object] = ()


class Ladder(ABC):
    """Rung 0 is all but exact, and each later one is coarser.

    It has a network twice: as it was judged, without the validation rows, and as it is exported, which may be a refit.
    Sizes are those of the second, and logits those of the first on the same rung.
    """

    rungs: int
    graph_bytes: int
    """About what such a network adds to the export's graph."""

    def __init__(self) -> None:
        self._sizes: dict[int, int] = {}

    @abstractmethod
    def small(self, rung: int) -> SmallNetwork:
        """The network to export."""

    @abstractmethod
    def logits(self, rung: int, rows: LabelledRows) -> np.ndarray:
        """The judged network's: [rows, labels]."""

    @abstractmethod
    def least_bytes(self) -> int:
        """The least room in which such a network is still of use. It needs no training to tell."""

    def words(self, rung: int) -> int:
        """How many of the vocabulary's commonest words it needs the export to keep."""
        return 0

    def size(self, rung: int) -> int:
        if rung not in self._sizes:
            self._sizes[rung] = self.small(rung).size
        return self._sizes[rung]


def first_that(holds: Callable[[int], bool], start: int, stop: int) -> int:
    """The first rung in a range for which something holds that then goes on to hold, or `stop` if there is none."""
    return bisect.bisect_left(range(stop), True, start, key=holds)
