"""The clock of a search."""

import time
from collections.abc import Callable


class OutOfTime(Exception):
    """The search must stop now in order to end within its budget."""


class Budget:
    """Work cannot be interrupted between two checks, so it stops while the longest such gap would still fit."""

    def __init__(self, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.seconds, self._clock = seconds, clock
        self.reserve = 0.0
        """The seconds to leave for choosing the winner."""
        self._start = self._last_check = clock()
        self._longest_gap = 0.0

    @property
    def spent(self) -> float:
        return self._clock() - self._start

    @property
    def left(self) -> float:
        """The seconds in which trials may still run."""
        return self.seconds - self.spent - self.reserve - self._longest_gap

    def charge(self, seconds: float) -> None:
        """Count the time that the search had taken before it was killed."""
        self._start -= seconds

    def check(self) -> None:
        """Raise OutOfTime if the trials must end."""
        now = self._clock()
        self._longest_gap, self._last_check = max(self._longest_gap, now - self._last_check), now
        if self.left <= 0:
            raise OutOfTime
