"""The whole second stage, for a run's validation rows: the blend, any cascade, the fit and the thresholds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...config.sections.classifier import ClassifierSettings
from ...formats.records.verdict import metric_title
from .builder import NetworkBuilder
from .selection.calibration import NEVER, Calibration, calibrate, with_precision
from .selection.fit_calibration import EncoderView, FitCalibrator
from .selection.off_topic import rows_to_give_up
from .training.rows import LabelledRows


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    score: float
    """On the validation rows."""
    notes: list[str]
    """Sentences for the user."""


@dataclass(frozen=True)
class Calibrator:
    """Calibrates any networks that have not seen the first `row_count` validation rows."""

    builder: NetworkBuilder
    settings: ClassifierSettings
    validation: LabelledRows
    row_count: int

    @property
    def judged_rows(self) -> LabelledRows:
        return self.validation.first(self.row_count)

    @property
    def fit(self) -> FitCalibrator:
        return FitCalibrator(self.builder, self.validation, self.settings.off_topic)

    @property
    def metric_name(self) -> str:
        return f"validation {metric_title(self.builder.task.metric)}"

    @cached_property
    def truth(self) -> np.ndarray:
        """bool [rows, labels]."""
        return self._sparse_truth.toarray() > 0

    def score(self, logits: np.ndarray) -> float:
        """The task's metric, from logits or scores [rows, labels]."""
        return self.builder.task.score(logits, self._sparse_truth)

    def calibrated(self, logits: np.ndarray, view: EncoderView | None) -> Calibrated:
        """From logits [networks, rows, labels]. If there is a `view`, the last network is the encoder that has it."""
        settings, encoder, truth = self.settings, self.builder.encoder, self.truth
        # Only the encoder can tell that a text on which the others are sure is off the topic.
        cascades = bool(view and encoder and encoder.settings.cascade and len(logits) > 1 and not settings.off_topic)
        calibration = calibrate(logits, truth, self.builder.task, cascades)
        calibration, is_eligible = self.fit.add_to(calibration, logits, view)
        notes = [_describe_cascade(calibration, len(truth))] if cascades else []
        if settings.off_topic:
            notes.append(_describe_off_topic(settings.off_topic, is_eligible))
        if precision := settings.target_precision:
            calibration = with_precision(calibration, logits[:, is_eligible], truth[is_eligible], precision)
            notes.append(_describe_abstaining(precision, calibration, len(truth)))
        return Calibrated(calibration, self.score(calibration.scores(logits)), notes)

    @cached_property
    def _sparse_truth(self) -> sparse.csr_array:
        return self.judged_rows.truth()


def _describe_cascade(calibration: Calibration, rows: int) -> str:
    if not calibration.cascade:
        return f"The encoder reads every text, as {rows:,} validation rows show no safe way to spare it some."
    share = calibration.cascade.encoded_share
    return f"The encoder reads only the texts that the rest are unsure of: {share:.0%} of the validation rows."


def _describe_off_topic(share: float, fits: np.ndarray) -> str:
    rows = len(fits)
    said = f"Texts that fit no class are not accepted, which gives up {1 - fits.mean():.1%} of the validation rows."
    too_few = f" With only {rows:,} of them, it may give up more than {share:.1%} of new texts."
    return said + (too_few if rows_to_give_up(rows, share) < 0 else "")


def _describe_abstaining(precision: float, calibration: Calibration, rows: int) -> str:
    if calibration.accept_from == NEVER:
        return f"A precision of {precision:.1%} is out of reach on {rows:,} validation rows: no answer is accepted."
    return (
        f"For a precision of {precision:.1%}, answers are accepted from a confidence of {calibration.accept_from:.3f}."
    )
