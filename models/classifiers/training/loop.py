"""The one training loop: epochs, validation, early stopping and checkpoints around the compiled steps."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from ....config.errors import InputError
from ....formats.records.manifest import Epoch
from ..prediction import RowPredictor
from .board import Board
from .checkpoint import Checkpoint, LoopState
from .input import Batch, TrainingInput
from .rows import LabelledRows
from .steps import TrainingSteps

LEAST_STEPS = 150
"""With few rows an epoch is a step or two, so early stopping waits this long."""

FEW_ROWS = 600
"""With fewer training rows, the validation rows cannot tell the epochs before `LEAST_STEPS` apart."""

SECONDS_PER_CALL = 0.3
"""How long the steps run before Python looks in, to show progress, take a checkpoint or hear an interrupt."""

Report = Callable[[float, str, Sequence[Epoch]], None]
"""Hears the share of the training that is done, a few words on it, and the epochs so far. It may raise to end it."""


class TrainingLoop:
    """Trains one network. With validation rows it stops early, and ends on the state of the best epoch."""

    def __init__(
        self,
        steps: TrainingSteps,
        source: TrainingInput,
        validation: LabelledRows | None,
        checkpoint_file: Path,
        board: Board | None,
        report: Report,
    ) -> None:
        self._steps, self._source, self._validation, self._board, self._report = (
            steps,
            source,
            validation,
            board,
            report,
        )
        self._network, self._recipe, self._task = steps.network, steps.recipe, steps.task
        self._checkpoint = Checkpoint(checkpoint_file, [*self._network.state, *steps.optimizer.state])
        self.state, self._best_values = self._checkpoint.restore()
        self.predictor = RowPredictor(self._network, self._task)
        self._truth = validation.truth() if validation else None
        self._steps_per_call = 1

    def run(self) -> LoopState:
        batches = self._source.batches(first_step=self.state.steps)
        if self._board:
            self._board.record_graph(self._steps.run.get_concrete_function(*self._arguments(batches, 0)).graph)
        while not self._is_finished():
            epoch_end = (len(self.state.history) + 1) * self._source.steps_per_epoch
            self._take_steps(batches, min(self.state.steps + self._steps_per_call, epoch_end))
            if self.state.steps == epoch_end:
                self._end_epoch()
            self._checkpoint.save_if_due(self.state, self._best_values)
        if self._best_values:
            for variable, value in zip(self._network.state, self._best_values, strict=True):
                variable.assign(value)
        return self.state

    def _is_finished(self) -> bool:
        epochs_done = len(self.state.history)
        epoch_steps = epochs_done * self._source.steps_per_epoch
        out_of_patience = epochs_done - self.state.best_epoch >= self._recipe.patience and epoch_steps >= LEAST_STEPS
        return epochs_done >= self._recipe.epochs or out_of_patience

    def _arguments(self, batches: Iterator[Batch], stop: int) -> tuple[object, ...]:
        start, sums = tf.constant(self.state.steps, tf.int64), tf.constant(self.state.epoch_sums, tf.float64)
        return batches, start, tf.constant(stop, tf.int64), sums

    def _take_steps(self, batches: Iterator[Batch], stop: int) -> None:
        """Run up to step `stop`, and learn from the time taken how many steps the next call should have."""
        state, started = self.state, time.monotonic()
        loss_sum, right_sum = self._steps.run(*self._arguments(batches, stop)).numpy().tolist()
        steps_per_second = (stop - state.steps) / (time.monotonic() - started)
        self._steps_per_call = max(1, int(steps_per_second * SECONDS_PER_CALL))
        self._require_finite(loss_sum)
        state.steps, state.epoch_sums = stop, (loss_sum, right_sum)

        epochs_done, steps_per_epoch = len(state.history), self._source.steps_per_epoch
        rows_seen = min((stop - epochs_done * steps_per_epoch) * self._recipe.batch_size, self._source.row_count)
        share_done = stop / (self._recipe.epochs * steps_per_epoch)
        self._report(share_done, f"epoch {epochs_done + 1}, loss {loss_sum / rows_seen:.3f}", state.history)

    def _end_epoch(self) -> None:
        state, rows = self.state, self._source.row_count
        loss_sum, right_sum = state.epoch_sums
        epoch = Epoch(loss=loss_sum / rows, accuracy=right_sum / rows)
        if self._validation:
            epoch.validation_loss, epoch.validation_score = self._validate(self._validation)
        state.history.append(epoch)
        state.epoch_sums = (0, 0)

        too_early_to_tell = state.steps < LEAST_STEPS and rows < FEW_ROWS
        if not self._validation or self._recipe.decay or too_early_to_tell:  # a falling rate is meant to run to its end
            state.best_epoch = len(state.history)
        elif not self._best_values or _rank(epoch) > _rank(state.history[state.best_epoch - 1]):
            state.best_epoch = len(state.history)
            self._best_values = [variable.numpy() for variable in self._network.state]
        if self._board:
            self._board.record_epoch(len(state.history), epoch)

    def _validate(self, validation: LabelledRows) -> tuple[float, float]:
        """The mean loss and the task's score."""
        logits, truth = self.predictor.logits(validation), self._truth
        assert truth is not None
        self._require_finite(logits)
        losses = self._task.losses(tf.constant(logits), truth.toarray().astype(np.float32), self._recipe.hinge)
        return float(np.mean(losses)), self._task.score(logits, truth)

    def _require_finite(self, values: np.ndarray | float) -> None:
        if not np.isfinite(values).all():
            raise InputError(
                "Training diverged: the loss is no longer finite. "
                f"Set classifier.learning_rate below {self._recipe.learning_rate:g}."
            )


def _rank(epoch: Epoch) -> tuple[float, float]:
    """Orders epochs by their validation score, and then by their loss."""
    return epoch.validation_score or 0, -(epoch.validation_loss or 0)
