"""Networks that also learn from a teacher's labels, and whether they may replace those that did not."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, stats

from ....config.sections.classifier import ClassifierSettings
from ....formats.records.verdict import metric_title
from ... import devices
from ..encoder_data import EncoderData
from ..networks.encoder import FINE_TUNED
from ..task import Task
from ..training.rows import LabelledRows
from .blend import Blend
from .candidate import CandidateNetwork
from .with_encoder import HIGHEST_RATE, MOST_TOKENS_TO_FINE_TUNE, epochs_for, relative_cost, token_counts

FINE_TUNING_STEPS = 600
"""A student has as many epochs as give about so many steps: at least one, and no more than its teacher had."""
RATE_FACTOR = 2
"""At the usual learning rate, so few passes leave the student short of its teacher's labels."""
GUESSING_P_VALUE = 0.01


def student_of(candidate: CandidateNetwork, taught: LabelledRows, encoder: EncoderData | None) -> CandidateNetwork:
    """The same network with the taught rows too. They go first, so that each epoch ends on real labels."""
    settings = candidate.settings
    if encoder and settings.model == FINE_TUNED:
        taught = _rows_to_fine_tune_on(taught, encoder)
        if not encoder.settings.epochs:
            settings = _with_fewer_epochs(settings, taught + candidate.rows)
        if settings.learning_rate and not encoder.settings.learning_rate:
            rate = min(RATE_FACTOR * settings.learning_rate, HIGHEST_RATE)
            settings = settings.model_copy(update={"learning_rate": rate})
    return replace(candidate, name=f"{candidate.name}-student", settings=settings, rows=taught + candidate.rows)


@dataclass(frozen=True)
class StudentOutcome:
    """How a blend's validation score changed with the taught rows."""

    metric: str
    before: float
    after: float
    standard_error: float
    has_better_probabilities: bool
    """Whether its Brier score improved, which is less noisy than a count of right answers."""
    has_proven_teacher: bool = True
    """Whether the validation rows show that the teacher beats a guess. If not, only a clear gain keeps a student."""

    @property
    def does_harm(self) -> bool:
        """A lower score is harm, unless the fall is within noise and the probabilities show a gain."""
        fall = round(self.before - self.after, 9)
        if not self.has_proven_teacher:
            return -fall <= 2 * self.standard_error
        return fall > 0 and (fall > self.standard_error or not self.has_better_probabilities)

    def __str__(self) -> str:
        change = f"validation {metric_title(self.metric)} went from {self.before:.1%} to {self.after:.1%}"
        if self.does_harm and not self.has_proven_teacher:
            return "The unlabelled text is left out, as the validation rows cannot show that its labels beat a guess."
        if self.does_harm:
            return f"The unlabelled text is left out: with it, {change}."
        excuse = ", which is within noise, and its Brier score improved" if self.after < self.before else ""
        return f"The unlabelled text is kept: with it, {change}{excuse}."


def compare(logits: np.ndarray, student_logits: np.ndarray, truth: np.ndarray, task: Task) -> StudentOutcome:
    """Judge two sets of networks by their logits [networks, rows, labels] on rows with real labels [rows, labels]."""
    before, after = (Blend.fit(own, truth, task.multi_label).scores(own) for own in (logits, student_logits))
    was_right, is_right = (truth[np.arange(len(truth)), scores.argmax(axis=1)] for scores in (before, after))
    sparse_truth = sparse.csr_array(truth, dtype=np.int8)
    return StudentOutcome(
        metric=task.metric,
        before=task.score(before, sparse_truth),
        after=task.score(after, sparse_truth),
        standard_error=math.sqrt(np.sum(was_right != is_right)) / len(truth),
        has_better_probabilities=bool(np.square(after - truth).sum() < np.square(before - truth).sum()),
        has_proven_teacher=_beats_the_commonest_label(was_right, truth),
    )


def _beats_the_commonest_label(is_right: np.ndarray, truth: np.ndarray) -> bool:
    """Whether so many right answers [rows] are too many for a model that only guesses."""
    guessed_share = truth.mean(axis=0).max()
    return bool(stats.binom.sf(is_right.sum() - 1, len(is_right), guessed_share) < GUESSING_P_VALUE)


def _rows_to_fine_tune_on(taught: LabelledRows, encoder: EncoderData) -> LabelledRows:
    """All of them if fine-tuning was asked for or is quick, or else as many as a CPU gets through in a minute."""
    if encoder.settings.fine_tune or devices.has_gpu():
        return taught
    work_so_far = token_counts(taught).cumsum() * relative_cost(encoder)
    return taught.first(max(1, int(np.sum(work_so_far <= MOST_TOKENS_TO_FINE_TUNE))))


def _with_fewer_epochs(settings: ClassifierSettings, rows: LabelledRows) -> ClassifierSettings:
    assert settings.epochs
    epochs = epochs_for(FINE_TUNING_STEPS, rows, settings.batch_size)
    return settings.model_copy(update={"epochs": min(max(epochs, 1), settings.epochs)})
