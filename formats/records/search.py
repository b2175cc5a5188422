"""What a search for better settings tried and found, as its step leaves it for the report."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from .verdict import metric_title

FILE = "search.json"
STANDARD_ERRORS = 2


class Trial(BaseModel):
    """One network of a search."""

    number: int = 0
    values: dict[str, Any]
    """Its settings, with its model's name."""
    is_default: bool = False
    """Whether the run would train it without a search."""
    drawn: dict[str, Any] = {}
    """The values that were drawn for it, in the sampler's own form."""
    rows: int = 0
    """The held-out rows that it has been scored on."""
    score: float | None = None
    """Its own, by the task's metric."""
    relative_loss: float | None = None
    """The loss of a classifier with it, where that of the default one is 1."""
    stages: dict[str, float] = {}
    """Its loss at each point where it could have been stopped."""
    stopped: str = ""
    """Why it did not finish."""
    seconds: float = 0
    ended_at: float = 0
    """In seconds from the search's start."""

    @property
    def model(self) -> str:
        return str(self.values["model"])


class Gain(BaseModel):
    """The best that a search found beside the default, on rows that had no part in choosing it."""

    metric: str
    rows: int
    default_score: float
    score: float
    loss_saved: float
    """As a share of the default's cross-entropy, which is less noisy than a count of right answers."""
    standard_error: float

    @property
    def is_beyond_noise(self) -> bool:
        return self.loss_saved > STANDARD_ERRORS * self.standard_error and self.score >= self.default_score

    def __str__(self) -> str:
        score = f"{metric_title(self.metric)} goes from {self.default_score:.1%} to {self.score:.1%}"
        loss = f"the loss changes by {-self.loss_saved:+.1%} ± {STANDARD_ERRORS * self.standard_error:.1%}"
        return f"on {self.rows:,} held-out rows, {score}, and {loss}"


class SearchRecord(BaseModel):
    """A whole search."""

    trials: list[Trial] = []
    kept: list[int] = []
    """The numbers of the winning networks. Empty if the default stays."""
    gain: Gain | None = None
    skipped: str = ""
    """Why there is no `gain`, as the end of a sentence."""
    seconds: float = 0

    def __str__(self) -> str:
        trials = [trial for trial in self.trials if not trial.is_default]
        stopped = sum(bool(trial.stopped) for trial in trials)
        search = f"The search took {self.seconds:.0f} s. Trials: {len(trials)}, of which {stopped} stopped early."
        if not self.gain:
            return f"{search if trials else 'The search made no trial.'} The default stays, as {self.skipped}."
        if not self.kept:
            return f"{search} The default stays, as nothing beats it beyond noise. With the best, {self.gain}."
        winner = "+".join(trial.model for trial in self.trials if trial.number in self.kept)
        return f"{search} It found a better {winner}: {self.gain}."

    @classmethod
    def read(cls, folder: str) -> Self | None:
        """None if the step has only passed on what an earlier search found."""
        file = Path(folder, FILE)
        return cls.model_validate_json(file.read_bytes()) if file.exists() else None

    def write(self, folder: str) -> None:
        Path(folder, FILE).write_text(self.model_dump_json(indent=1), "utf-8")
