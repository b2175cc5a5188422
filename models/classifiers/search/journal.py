"""A search's finished trials, in files, from which it goes on after a kill."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ....formats.records.search import Trial
from ...checkpoint import read_checkpoint, write_checkpoint


class Journal:
    """Holds each trial's record. Their logits stay on disk until they are asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.trials: list[Trial] = []
        while (file := self._file(len(self.trials) + 1)).exists():
            self.trials.append(read_checkpoint(file, Trial, count=0)[0])

    def add(self, trial: Trial, logits: np.ndarray) -> Trial:
        """Number a trial, and keep it with its logits [held-out rows, labels]."""
        numbered = trial.model_copy(update={"number": len(self.trials) + 1})
        write_checkpoint(self._file(numbered.number), numbered, [logits])
        self.trials.append(numbered)
        return numbered

    def logits(self, trials: Sequence[Trial]) -> np.ndarray:
        """[trials, held-out rows, labels]."""
        return np.stack([read_checkpoint(self._file(trial.number), Trial)[1][0] for trial in trials])

    def of_model(self, model: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.model == model]

    def _file(self, number: int) -> Path:
        return self._folder / f"trial-{number}.npz"
