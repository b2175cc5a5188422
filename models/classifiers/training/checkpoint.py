"""Where a training has got to, kept so that a killed run can carry on."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from pydantic import BaseModel

SECONDS_BETWEEN_SAVES = 15.0
"""Writing large tables after every short epoch would cost more than it could save."""


class Epoch(BaseModel):
    loss: float
    accuracy: float
    validation_loss: float | None = None
    validation_score: float | None = None


class State(BaseModel):
    history: list[Epoch] = []
    steps: int = 0
    best_epoch: int = 0


class Checkpoint:
    def __init__(self, path: Path, variables: Sequence[tf.Variable]) -> None:
        self.path, self.variables, self.saved = path, variables, time.monotonic()

    def restore(self) -> tuple[State, list[np.ndarray]]:
        """The state and the best weights so far."""
        if not self.path.exists():
            return State(), []
        with np.load(self.path) as file:
            state, *arrays = (file[name] for name in file.files)
        for variable, value in zip(self.variables, arrays, strict=False):
            variable.assign(value)
        return State.model_validate_json(str(state)), arrays[len(self.variables) :]

    def save_if_due(self, state: State, best: Sequence[np.ndarray]) -> None:
        if time.monotonic() - self.saved >= SECONDS_BETWEEN_SAVES:
            draft = self.path.with_suffix(".draft.npz")
            np.savez(draft, state.model_dump_json(), *(variable.numpy() for variable in self.variables), *best)
            draft.replace(self.path)
            self.saved = time.monotonic()
