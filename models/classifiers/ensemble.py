"""From settings and rows to saved networks and their calibration, ready to export.

It joins the stages, each of which also works alone: `NetworkTrainer.train`, `Calibrator` and then `write_export`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...config import progress
from ...config.sections.classifier import AUTO, ClassifierSettings
from ...formats.records.manifest import Epoch
from .calibrator import Calibrated, Calibrator
from .encoder_data import EncoderData
from .networks.registry import find_model
from .saved_network import NetworkRecord, SavedNetwork
from .selection import auto, students, with_encoder
from .selection.calibration import Calibration
from .selection.candidate import CandidateNetwork
from .training.loop import Report
from .training.rows import LabelledRows
from .training.trainer import NetworkTrainer, Order

MOST_VALIDATION_ROWS, MOST_VALIDATION_LOGITS = 20_000, 5_000_000
MOST_ROWS_TO_REFIT = 100_000
"""With more training rows, the validation rows add too little to be worth a second training."""


@dataclass(frozen=True)
class Ensemble:
    """The networks that make up a classifier, and how their logits become its answers."""

    trained: list[SavedNetwork]
    """All that were tried, each as it was trained beside the validation rows."""
    judged: list[SavedNetwork]
    """Those of them that are kept. An encoder is the last."""
    networks: list[SavedNetwork]
    """What to export for each one kept: that same network, or its refit."""
    calibrator: Calibrator
    calibrated: Calibrated
    """The judged networks."""
    calibration: Calibration
    """For the export."""
    notes: list[str]
    """Sentences for the user."""

    @property
    def tried(self) -> list[NetworkRecord]:
        return [network.record for network in self.trained]

    @property
    def kept(self) -> list[NetworkRecord]:
        return [network.record for network in self.judged]

    @property
    def validation_score(self) -> float:
        return self.calibrated.score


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
    calibrator = Calibrator(trainer.builder, settings, validation, judged_rows)
    trials = _Trials(trainer, calibrator, trainings, keeps_all=bool(auto.listed_networks(settings)))
    if encoder:
        kept = _select_with_encoder(trials, candidates, encoder, settings)
    else:
        kept = trials.best_of(trials.train_all(candidates))
    if taught:
        kept = trials.with_students(kept, taught)

    logits = _validation_logits(kept)
    calibrated = calibrator.calibrated(logits, calibrator.fit.view_of(kept[-1], logits.shape[1]))
    notes, calibration = trials.notes, calibrated.calibration
    if settings.model == AUTO or encoder:
        shares = zip(kept, calibration.blend.shares, strict=True)
        blend = " and ".join(f"{network.record.name} ({share:.0%})" for network, share in shares)
        notes.append(f"auto chose {blend}: {calibrator.metric_name} {calibrated.score:.1%}.")

    # A refit has seen every labelled row, so it keeps the calibration of the network that it repeats.
    networks = trials.refit_all(kept)
    if networks[-1] is not kept[-1]:
        calibration = calibrator.fit.moved_to(calibration, networks[-1])
    return Ensemble(trials.trained, kept, networks, calibrator, calibrated, calibration, notes + calibrated.notes)


@dataclass
class _Trials:
    """Trains candidates, and judges all of them on the same first validation rows."""

    trainer: NetworkTrainer
    calibrator: Calibrator
    trainings: int
    """About how many there will be, to share out the step's one progress bar."""
    keeps_all: bool
    """Whether the settings list the networks, so that there is nothing to choose."""
    trained: list[SavedNetwork] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.task, self.truth = self.trainer.builder.task, self.calibrator.truth
        self._candidates: dict[str, CandidateNetwork] = {}
        self._shares_done: list[float] = []

    def train(self, candidate: CandidateNetwork) -> SavedNetwork:
        return self.train_all([candidate])[0]

    def train_all(self, candidates: Sequence[CandidateNetwork]) -> list[SavedNetwork]:
        self._candidates |= {candidate.name: candidate for candidate in candidates}
        judged_rows = self.calibrator.row_count
        orders = [
            Order(own.name, own.settings, own.rows, own.validation.first(judged_rows), self._report(own.name))
            for own in candidates
        ]
        networks = self.trainer.train_all(orders)
        self.trained += networks
        self.notes += map(self._describe, networks)
        return networks

    def best_of(self, networks: list[SavedNetwork]) -> list[SavedNetwork]:
        """Those that `auto` keeps."""
        if self.keeps_all:
            return networks
        logits = _validation_logits(networks)
        if self.trainer.builder.has_vectors:
            places = auto.close_to_the_best([self.calibrator.score(own) for own in logits])
        else:
            places = auto.improving_the_blend(logits, self.truth, self.task.multi_label)
        return [networks[place] for place in places]

    def encoder_gain(self, others: list[SavedNetwork], encoder: SavedNetwork) -> float:
        return with_encoder.encoder_gain(_validation_logits([*others, encoder]), self.truth, self.task.multi_label)

    def with_students(self, networks: list[SavedNetwork], taught: LabelledRows) -> list[SavedNetwork]:
        """The same kinds of network, trained on the taught rows too, or else the given ones if that does harm."""
        encoder = self.trainer.builder.encoder
        candidates = [self._candidates[network.record.name] for network in networks]
        trained = self.train_all([students.student_of(candidate, taught, encoder) for candidate in candidates])
        outcome = students.compare(_validation_logits(networks), _validation_logits(trained), self.truth, self.task)
        self.notes.append(str(outcome))
        return networks if outcome.does_harm else trained

    def refit_all(self, networks: list[SavedNetwork]) -> list[SavedNetwork]:
        """Train each again on all the rows, for as many epochs as were best, if its candidate asks for that."""
        orders = {}
        for network in networks:
            if (own := self._candidates[network.record.name]).refits:
                settings = own.settings.model_copy(update={"epochs": network.record.best_epoch})
                report = self._report(f"{own.name}, with the validation rows")
                orders[own.name] = Order(f"{own.name}-refit", settings, own.rows + own.validation, None, report)
        refits = dict(zip(orders, self.trainer.train_all(list(orders.values())), strict=True))
        return [refits.get(network.record.name, network) for network in networks]

    def _describe(self, network: SavedNetwork) -> str:
        record, score = network.record, self.calibrator.score(network.validation_logits)
        reached = f"{self.calibrator.metric_name} {score:.1%} at epoch {record.best_epoch}"
        return f"{record.name}: {reached}, {record.parameters:,} trained parameters."

    def _report(self, name: str) -> Report:
        """It moves the step's one bar, which all the trainings share."""
        shares, place = self._shares_done, len(self._shares_done)
        shares.append(0)

        def report(share: float, detail: str, _: Sequence[Epoch]) -> None:
            shares[place] = share
            progress.advance(sum(shares) / max(self.trainings, len(shares)), f"{name}: {detail}")

        return report


def _select_with_encoder(
    trials: _Trials, candidates: list[CandidateNetwork], encoder: EncoderData, settings: ClassifierSettings
) -> list[SavedNetwork]:
    """The networks to keep. If the encoder is among them, it is the last."""
    rows, validation, refit = candidates[0].rows, candidates[0].validation, settings.refit
    frozen = with_encoder.frozen_candidate(encoder, settings)
    fine_tunes = with_encoder.should_fine_tune(encoder)
    final = with_encoder.fine_tuned_candidate(encoder, trials.task, rows, validation, refit) if fine_tunes else frozen
    if not encoder.settings.blend:
        return [trials.train(final)]

    # A frozen head takes a second, and shows whether the encoder is of use before minutes are spent on it.
    trial = trials.train(final if encoder.settings.fine_tune else frozen)
    others = [trials.train(candidates[0])]
    if trials.keeps_all or trials.encoder_gain(others, trial) < with_encoder.CLEAR_GAIN:
        others = trials.best_of([*others, *trials.train_all(candidates[1:])])
    labels = trials.truth, trials.task.multi_label
    if reason := with_encoder.reason_to_leave_out(_validation_logits([*others, trial]), *labels):
        trials.notes.append(reason)
        return others
    if trial.record.name == final.name:
        return [*others, trial]
    fine_tuned = trials.train(final)
    does_harm = with_encoder.fine_tuning_does_harm(trial.validation_logits, fine_tuned.validation_logits, *labels)
    return [*others, trial if does_harm else fine_tuned]


def _validation_logits(networks: list[SavedNetwork]) -> np.ndarray:
    """[networks, rows, labels]."""
    return np.stack([network.validation_logits for network in networks])


def _refits(settings: ClassifierSettings, rows: LabelledRows) -> bool:
    if settings.refit is not None:
        return settings.refit
    row_count, _ = rows.first(MOST_ROWS_TO_REFIT + 1).totals()
    return (settings.model == AUTO or find_model(settings.model).refits) and row_count <= MOST_ROWS_TO_REFIT
