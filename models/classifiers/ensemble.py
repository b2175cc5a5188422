"""From settings and rows to saved networks and their calibration, ready to export.

It joins the stages, each of which also works alone: `NetworkTrainer.train`, `calibrate` and then `write_export`.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...config import progress
from ...config.sections.classifier import AUTO, ClassifierSettings
from .networks.registry import find_model
from .saved_network import NetworkRecord, SavedNetwork
from .selection import auto
from .selection.calibration import NEVER, Calibration, calibrate
from .training.loop import Report
from .training.rows import LabelledRows
from .training.trainer import NetworkTrainer

MOST_VALIDATION_ROWS, MOST_VALIDATION_LOGITS = 20_000, 5_000_000
MOST_ROWS_TO_REFIT = 100_000
"""With more training rows, the validation rows add too little to be worth a second training."""


@dataclass(frozen=True)
class Ensemble:
    """The networks that make up a classifier, and how their logits become its answers."""

    tried: list[NetworkRecord]
    kept: list[NetworkRecord]
    """As they were trained beside the validation rows."""
    networks: list[SavedNetwork]
    """What to export for each one kept: that same network, or its refit."""
    calibration: Calibration
    notes: list[str]
    """Sentences for the user."""


def train_ensemble(
    trainer: NetworkTrainer, settings: ClassifierSettings, rows: LabelledRows, validation: LabelledRows, tokens: int
) -> Ensemble:
    """Train the model that the settings name, or `auto`'s choice for training texts of so many `tokens`."""
    task, has_vectors = trainer.builder.task, trainer.builder.has_vectors
    candidates = auto.candidates(settings, has_vectors, tokens)
    refits = _refits(settings, rows)
    bar = _ProgressBar(trainings=len(candidates) * (2 if refits else 1))
    judging_rows = validation.first(min(MOST_VALIDATION_ROWS, MOST_VALIDATION_LOGITS // len(task.labels)))
    tried = [trainer.train(name, own, rows, judging_rows, bar.next_training(name)) for name, own in candidates.items()]

    sparse_truth = judging_rows.truth()
    truth = sparse_truth.toarray() > 0
    logits = np.stack([network.validation_logits for network in tried])  # [networks, rows, labels]
    scores = [task.score(own, sparse_truth) for own in logits]
    places = (
        auto.close_to_the_best(scores) if has_vectors else auto.improving_the_blend(logits, truth, task.multi_label)
    )
    kept = [tried[place] for place in places]
    calibration = calibrate(logits[places], truth, task, settings.target_precision)

    metric = "validation " + task.metric.replace("_f1", "-F1")
    notes = [_describe_network(network.record, metric, score) for network, score in zip(tried, scores, strict=True)]
    if settings.model == AUTO:
        score = task.score(calibration.blend.scores(logits[places]), sparse_truth)
        notes.append(f"auto chose {_describe_shares(kept, calibration)}: {metric} {score:.1%}.")
    if settings.target_precision:
        notes.append(_describe_abstaining(settings.target_precision, calibration, len(truth)))

    # A refit has seen every labelled row, so it keeps the calibration of the network that it repeats.
    networks = [_refit(trainer, own.record, rows + validation, bar) for own in kept] if refits else kept
    return Ensemble([own.record for own in tried], [own.record for own in kept], networks, calibration, notes)


def _refits(settings: ClassifierSettings, rows: LabelledRows) -> bool:
    if settings.refit is not None:
        return settings.refit
    row_count, _ = rows.first(MOST_ROWS_TO_REFIT + 1).totals()
    return (settings.model == AUTO or find_model(settings.model).refits) and row_count <= MOST_ROWS_TO_REFIT


def _refit(trainer: NetworkTrainer, record: NetworkRecord, rows: LabelledRows, bar: "_ProgressBar") -> SavedNetwork:
    """Train a network again on all the rows, for as many epochs as were best."""
    settings = record.settings.model_copy(update={"epochs": record.best_epoch})
    report = bar.next_training(f"{record.name}, with the validation rows")
    return trainer.train(f"{record.name}-refit", settings, rows, report=report)


class _ProgressBar:
    """Shares out the step's one progress bar among its trainings."""

    def __init__(self, trainings: int) -> None:
        self._trainings, self._numbers = trainings, itertools.count()

    def next_training(self, name: str) -> Report:
        done = next(self._numbers)
        return lambda share, detail: progress.advance((done + share) / self._trainings, f"{name}: {detail}")


def _describe_network(record: NetworkRecord, metric: str, score: float) -> str:
    return (
        f"{record.name}: {metric} {score:.1%} at epoch {record.best_epoch}, {record.parameters:,} trained parameters."
    )


def _describe_shares(kept: Sequence[SavedNetwork], calibration: Calibration) -> str:
    shares = zip(kept, calibration.blend.shares, strict=True)
    return " and ".join(f"{network.record.name} ({share:.0%})" for network, share in shares)


def _describe_abstaining(precision: float, calibration: Calibration, rows: int) -> str:
    if calibration.accept_from == NEVER:
        return f"A precision of {precision:.1%} is out of reach on {rows:,} validation rows: no answer is accepted."
    return (
        f"For a precision of {precision:.1%}, answers are accepted from a confidence of {calibration.accept_from:.3f}."
    )
