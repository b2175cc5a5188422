"""From settings and rows to a finished classifier: its networks, their blend and its thresholds."""

from dataclasses import dataclass

import numpy as np

from ....config import progress
from ....config.sections.classifier import ClassifierSettings
from ..networks.network import Network
from ..training.loop import Report
from ..training.rows import Rows
from ..training.trainer import Member, Workshop
from . import auto
from .calibration import Blend, accepting_threshold, best_thresholds

VALIDATION_ROWS, VALIDATION_SCORES = 20_000, 5_000_000
REFIT_UP_TO = 100_000
NEVER = 2.0


@dataclass(frozen=True)
class Ensemble:
    members: list[Member]
    networks: list[Network]
    """The members' own, or their refitted twins."""
    blend: Blend
    thresholds: np.ndarray | None
    accept_from: float | None
    notes: list[str]


def train_ensemble(
    workshop: Workshop, settings: ClassifierSettings, rows: Rows, validation: Rows, count: int, tokens: int
) -> Ensemble:
    task = workshop.task
    has_vectors = workshop.lexicon.vectors is not None
    tried = auto.candidates(settings, has_vectors, tokens)
    refit = settings.model in ("auto", "ngram") and count <= REFIT_UP_TO if settings.refit is None else settings.refit
    stages = len(tried) * (1 + refit)

    def reporter(stage: int, name: str) -> Report:
        return lambda fraction, detail: progress.advance((stage + fraction) / stages, f"{name}: {detail}")

    judged = validation.first(min(VALIDATION_ROWS, VALIDATION_SCORES // len(task.labels)))
    members = [
        workshop.train(name, own, rows, judged, reporter(i, name)) for i, (name, own) in enumerate(tried.items())
    ]
    marks, logits = judged.truth(), np.stack([member.steps.predict(judged) for member in members])
    truth, alone = marks.toarray() > 0, [task.score(own, marks) for own in logits]
    kept = auto.contenders(alone) if has_vectors else auto.choose(logits, truth, task.multi_label)
    blend = Blend.fit(logits[kept], truth, task.multi_label)
    scores = blend.scores(logits[kept])

    metric = task.metric.replace("_f1", "-F1")
    notes = [
        f"{m.name}: validation {metric} {score:.1%} at epoch {m.state.best_epoch}, "
        f"{sum(int(np.prod(w.shape)) for w in m.steps.network.model.trainable_weights):,} trained parameters."
        for m, score in zip(members, alone, strict=True)
    ]
    members = [members[place] for place in kept]
    if settings.model == "auto":
        parts = " and ".join(
            f"{member.name} ({share:.0%})" for member, share in zip(members, blend.shares, strict=True)
        )
        notes.append(f"auto chose {parts}: validation {metric} {task.score(scores, marks):.1%}.")

    accept_from = None
    if target := settings.target_precision:
        accept_from = accepting_threshold(scores.max(1), truth[np.arange(len(truth)), scores.argmax(1)], target)
        if accept_from is None:
            accept_from = NEVER
            notes.append(
                f"A precision of {target:.1%} is out of reach on {len(truth):,} validation rows: no answer is accepted."
            )
        else:
            notes.append(
                f"For a precision of {target:.1%}, answers are accepted from a confidence of {accept_from:.3f}."
            )

    networks = [member.steps.network for member in members]
    for place, member in enumerate(members if refit else []):
        own = member.settings.model_copy(update={"epochs": member.state.best_epoch})
        report = reporter(len(tried) + place, f"{member.name}, with the validation rows")
        networks[place] = workshop.train(member.name, own, rows + validation, None, report).steps.network
    thresholds = best_thresholds(scores, truth) if task.multi_label else None
    return Ensemble(members, networks, blend, thresholds, accept_from, notes)
