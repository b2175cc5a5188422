"""The second stage: from trained networks' validation logits to the scores and thresholds of the export."""

from dataclasses import dataclass

import numpy as np

from ..task import Task
from .blend import Blend
from .thresholds import accepting_threshold, best_thresholds

NEVER = 2.0
"""A confidence that no answer reaches."""


@dataclass(frozen=True)
class Calibration:
    """All that an export needs beside its networks' weights."""

    blend: Blend
    label_thresholds: np.ndarray | None
    """[labels], for multi-label data: the score from which each is chosen."""
    accept_from: float | None
    """For a model that abstains, the confidence from which an answer is accepted."""


def calibrate(logits: np.ndarray, truth: np.ndarray, task: Task, target_precision: float | None) -> Calibration:
    """Fit on logits [networks, rows, labels] and truth [rows, labels], for rows that the networks did not train on."""
    blend = Blend.fit(logits, truth, task.multi_label)
    scores = blend.scores(logits)
    label_thresholds = best_thresholds(scores, truth, task.metric) if task.multi_label else None
    if not target_precision:
        return Calibration(blend, label_thresholds, None)
    top_is_right = truth[np.arange(len(truth)), scores.argmax(axis=1)]
    accept_from = accepting_threshold(scores.max(axis=1), top_is_right, target_precision)
    return Calibration(blend, label_thresholds, NEVER if accept_from is None else accept_from)
