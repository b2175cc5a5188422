"""The one training loop."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from ....config.errors import InputError
from .board import Board
from .checkpoint import Checkpoint, Epoch, State
from .rows import Rows
from .steps import Steps

LEAST_STEPS = 150
"""With few rows an epoch is a step or two, so early stopping waits this long."""
Report = Callable[[float, str], None]


def fit(
    steps: Steps,
    rows: Rows,
    count: int,
    validation: Rows | None,
    *,
    seed: int,
    checkpoint_file: Path,
    board: Board | None = None,
    report: Report = lambda *_: None,
) -> State:
    """Train on `count` rows. With `validation`, stop early and end on the best epoch's weights."""
    recipe, weights = steps.recipe, steps.network.model.trainable_weights
    moving = [*weights, *(v for v in steps.network.model.variables if "seed_generator" in v.path)]
    checkpoint = Checkpoint(checkpoint_file, [*moving, *(slot for own in steps.optimizer.slots for slot in own)])
    state, best = checkpoint.restore()
    truth = validation.truth() if validation else None

    while (done := len(state.history)) < recipe.epochs:
        if validation and done - state.best_epoch >= recipe.patience and state.steps >= LEAST_STEPS:
            break
        epoch = _one_epoch(steps, rows, count, state, np.random.default_rng([seed, done]), report)
        state.history.append(epoch)
        if validation and truth is not None:
            logits = steps.predict(validation)
            _require_finite(logits, recipe.learning_rate)
            losses = steps.task.losses(tf.constant(logits), truth.toarray().astype(np.float32), recipe.hinge)
            epoch.validation_loss, epoch.validation_score = float(np.mean(losses)), steps.task.score(logits, truth)
        # A falling rate is meant to run to its end, and a few rows cannot tell the early epochs apart.
        early = not validation or recipe.decay or (state.steps < LEAST_STEPS and count < LEAST_STEPS * 4)
        if early or not best or _rank(epoch) > _rank(state.history[state.best_epoch - 1]):
            state.best_epoch, best = done + 1, [] if early else [weight.numpy() for weight in weights]
        if board:
            board.record(done + 1, epoch)
        checkpoint.save_if_due(state, best)

    for weight, value in zip(weights, best, strict=False):
        weight.assign(value)
    return state


def _one_epoch(
    steps: Steps, rows: Rows, count: int, state: State, random: np.random.Generator, report: Report
) -> Epoch:
    recipe, network, done = steps.recipe, steps.network, len(state.history)
    train = steps.train.get_concrete_function()
    sums, seen, reported = np.zeros(2), 0, 0.0
    for batch in rows.batches(network.features, recipe.batch_size, network.pads, random):
        fraction = (done + seen / count) / recipe.epochs
        state.steps += 1
        rate = recipe.learning_rate * (1 - fraction if recipe.decay else 1)
        sums += train(batch, np.float32(rate), np.float32(state.steps)).numpy()
        seen += len(batch["weight"])
        if time.monotonic() - reported > 0.3:
            _require_finite(sums, recipe.learning_rate)
            report(fraction, f"epoch {done + 1}, loss {sums[0] / seen:.3f}")
            reported = time.monotonic()
    _require_finite(sums, recipe.learning_rate)
    return Epoch(loss=sums[0] / seen, accuracy=sums[1] / seen)


def _rank(epoch: Epoch) -> tuple[float, float]:
    return epoch.validation_score or 0, -(epoch.validation_loss or 0)


def _require_finite(values: np.ndarray, rate: float) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"Training diverged: the loss is no longer finite. Set classifier.learning_rate below {rate:g}."
        )
