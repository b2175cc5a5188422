"""From settings and rows to saved networks and their calibration, ready to export.

It joins the stages, each of which also works alone: `NetworkTrainer.train`, `calibrate` and then `write_export`.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from ...config import progress
from ...config.sections.classifier import AUTO, ClassifierSettings
from .encoder_data import EncoderData
from .networks.registry import find_model
from .saved_network import NetworkRecord, SavedNetwork
from .selection import auto, students, with_encoder
from .selection.calibration import NEVER, Calibration, calibrate, with_precision
from .selection.candidate import CandidateNetwork
from .selection.fit_calibration import FitCalibrator
from .selection.off_topic import rows_to_give_up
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
    """As they were trained beside the validation rows. An encoder is the last."""
    networks: list[SavedNetwork]
    """What to export for each one kept: that same network, or its refit."""
    calibration: Calibration
    validation_score: float
    notes: list[str]
    """Sentences for the user."""


def train_ensemble(
    trainer: NetworkTrainer,
    settings: ClassifierSettings,
    rows: LabelledRows,
    validation: LabelledRows,
    tokens: int,
    taught: LabelledRows | None = None,
) -> Ensemble:
    """Train the model that the settings name, or `auto`'s choice for training texts of so many `tokens`.

    If the trainer's builder has an encoder, that joins them. Given rows that a teacher has `taught`, the chosen
    networks are trained again with those too, and these students take their place unless they are worse.
    """
    task, encoder = trainer.builder.task, trainer.builder.encoder
    judged_rows = min(MOST_VALIDATION_ROWS, MOST_VALIDATION_LOGITS // len(task.labels))
    if encoder:
        judged_rows = min(judged_rows, encoder.validation.totals()[0])
    refits = _refits(settings, rows)
    candidates = [
        CandidateNetwork(name, own, rows, validation, refits)
        for name, own in auto.candidates(settings, trainer.builder.has_vectors, tokens).items()
    ]
    trainings = (len(candidates) + bool(encoder)) * (1 + refits + bool(taught))
    trials = _Trials(trainer, validation, judged_rows, trainings, keeps_all=bool(auto.listed_networks(settings)))
    if encoder:
        kept, has_encoder = _select_with_encoder(trials, candidates, encoder, settings)
    else:
        kept, has_encoder = trials.best_of([trials.train(candidate) for candidate in candidates]), False
    if taught:
        kept = trials.with_students(kept, taught)

    logits = _validation_logits(kept)
    # Only the encoder can tell that a text on which the others are sure is off the topic.
    cascades = bool(encoder and encoder.settings.cascade and has_encoder and len(kept) > 1 and not settings.off_topic)
    calibration = calibrate(logits, trials.truth, task, cascades)
    calibrator = FitCalibrator(trainer.builder, validation, settings.off_topic)
    calibration, is_eligible = calibrator.add_to(calibration, logits, kept[-1])
    if precision := settings.target_precision:
        calibration = with_precision(calibration, logits[:, is_eligible], trials.truth[is_eligible], precision)
    notes, score = trials.notes, trials.score(calibration.scores(logits))
    if settings.model == AUTO or encoder:
        shares = zip(kept, calibration.blend.shares, strict=True)
        blend = " and ".join(f"{network.record.name} ({share:.0%})" for network, share in shares)
        notes.append(f"auto chose {blend}: {trials.describe_score(score)}.")
    if cascades:
        notes.append(_describe_cascade(calibration, len(trials.truth)))
    if settings.off_topic:
        notes.append(_describe_off_topic(settings.off_topic, is_eligible))
    if settings.target_precision:
        notes.append(_describe_abstaining(settings.target_precision, calibration, len(trials.truth)))

    # A refit has seen every labelled row, so it keeps the calibration of the network that it repeats.
    networks = [trials.refit(network) for network in kept]
    if networks[-1] is not kept[-1]:
        calibration = calibrator.moved_to(calibration, networks[-1])
    return Ensemble(list(trials.records), [network.record for network in kept], networks, calibration, score, notes)


@dataclass
class _Trials:
    """Trains candidates, and judges all of them on the same first validation rows."""

    trainer: NetworkTrainer
    validation: LabelledRows
    judged_rows: int
    trainings: int
    """About how many there will be, to share out the step's one progress bar."""
    keeps_all: bool
    """Whether the settings list the networks, so that there is nothing to choose."""
    records: list[NetworkRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.task = self.trainer.builder.task
        self._sparse_truth = self.validation.first(self.judged_rows).truth()
        self.truth = self._sparse_truth.toarray() > 0  # [rows, labels]
        self._candidates: dict[str, CandidateNetwork] = {}
        self._numbers = itertools.count()

    def train(self, candidate: CandidateNetwork) -> SavedNetwork:
        name, judging_rows = candidate.name, candidate.validation.first(self.judged_rows)
        saved = self.trainer.train(name, candidate.settings, candidate.rows, judging_rows, self._report(name))
        record, self._candidates[name] = saved.record, candidate
        self.records.append(record)
        score = self.describe_score(self.score(saved.validation_logits))
        self.notes.append(f"{name}: {score} at epoch {record.best_epoch}, {record.parameters:,} trained parameters.")
        return saved

    def best_of(self, networks: list[SavedNetwork]) -> list[SavedNetwork]:
        """Those that `auto` keeps."""
        if self.keeps_all:
            return networks
        logits = _validation_logits(networks)
        if self.trainer.builder.has_vectors:
            places = auto.close_to_the_best([self.score(own) for own in logits])
        else:
            places = auto.improving_the_blend(logits, self.truth, self.task.multi_label)
        return [networks[place] for place in places]

    def encoder_gain(self, others: list[SavedNetwork], encoder: SavedNetwork) -> float:
        return with_encoder.encoder_gain(_validation_logits([*others, encoder]), self.truth, self.task.multi_label)

    def with_students(self, networks: list[SavedNetwork], taught: LabelledRows) -> list[SavedNetwork]:
        """The same kinds of network, trained on the taught rows too, or else the given ones if that does harm."""
        encoder = self.trainer.builder.encoder
        candidates = [self._candidates[network.record.name] for network in networks]
        trained = [self.train(students.student_of(candidate, taught, encoder)) for candidate in candidates]
        outcome = students.compare(_validation_logits(networks), _validation_logits(trained), self.truth, self.task)
        self.notes.append(str(outcome))
        return networks if outcome.does_harm else trained

    def refit(self, network: SavedNetwork) -> SavedNetwork:
        """Train a network again on all the rows, for as many epochs as were best, if its candidate asks for that."""
        candidate = self._candidates[network.record.name]
        if not candidate.refits:
            return network
        settings = candidate.settings.model_copy(update={"epochs": network.record.best_epoch})
        report = self._report(f"{candidate.name}, with the validation rows")
        return self.trainer.train(
            f"{candidate.name}-refit", settings, candidate.rows + candidate.validation, None, report
        )

    def score(self, logits: np.ndarray) -> float:
        return self.task.score(logits, self._sparse_truth)

    def describe_score(self, score: float) -> str:
        return f"validation {self.task.metric.replace('_f1', '-F1')} {score:.1%}"

    def _report(self, name: str) -> Report:
        done = next(self._numbers)
        return lambda share, detail, _: progress.advance(
            (done + share) / max(self.trainings, done + 1), f"{name}: {detail}"
        )


def _select_with_encoder(
    trials: _Trials, candidates: list[CandidateNetwork], encoder: EncoderData, settings: ClassifierSettings
) -> tuple[list[SavedNetwork], bool]:
    """The networks to keep, and whether the last of them is the encoder."""
    rows, validation, refit = candidates[0].rows, candidates[0].validation, settings.refit
    frozen = with_encoder.frozen_candidate(encoder, settings)
    fine_tunes = with_encoder.should_fine_tune(encoder)
    final = with_encoder.fine_tuned_candidate(encoder, trials.task, rows, validation, refit) if fine_tunes else frozen
    if not encoder.settings.blend:
        return [trials.train(final)], True

    # A frozen head takes a second, and shows whether the encoder is of use before minutes are spent on it.
    trial = trials.train(final if encoder.settings.fine_tune else frozen)
    others = [trials.train(candidates[0])]
    if trials.keeps_all or trials.encoder_gain(others, trial) < with_encoder.CLEAR_GAIN:
        others = trials.best_of([*others, *map(trials.train, candidates[1:])])
    labels = trials.truth, trials.task.multi_label
    if reason := with_encoder.reason_to_leave_out(_validation_logits([*others, trial]), *labels):
        trials.notes.append(reason)
        return others, False
    if trial.record.name == final.name:
        return [*others, trial], True
    fine_tuned = trials.train(final)
    does_harm = with_encoder.fine_tuning_does_harm(trial.validation_logits, fine_tuned.validation_logits, *labels)
    return [*others, trial if does_harm else fine_tuned], True


def _validation_logits(networks: list[SavedNetwork]) -> np.ndarray:
    """[networks, rows, labels]."""
    return np.stack([network.validation_logits for network in networks])


def _refits(settings: ClassifierSettings, rows: LabelledRows) -> bool:
    if settings.refit is not None:
        return settings.refit
    row_count, _ = rows.first(MOST_ROWS_TO_REFIT + 1).totals()
    return (settings.model == AUTO or find_model(settings.model).refits) and row_count <= MOST_ROWS_TO_REFIT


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
