"""The gate's verdict on a classifier: is it of any use, and may it replace the served version?"""

from collections.abc import Iterator

import numpy as np

from ...config.sections.gate import GateSettings
from ...formats.records.digests import model_digest
from ...formats.records.manifest import Manifest
from ...formats.records.verdict import Memory, Score, Verdict
from ...serving.store import Version
from . import score_rules
from .candidate import Candidate
from .changes import drift, referee
from .comparison import CandidateAgainstServed
from .loading import START_AFRESH, CannotCompare, check_loads, reading
from .served import ServedClassifier
from .statistics import score_interval


def judge(candidate: Candidate, served: Version | None, settings: GateSettings) -> Verdict:
    """Put the evidence on a candidate to every rule."""
    outcomes = candidate.outcomes
    if non_finite := int(outcomes.copies[np.isnan(outcomes.confidence)].sum()):
        return Verdict(reasons=[f"The scores of {non_finite:,} test rows are not finite numbers."], broken=True)
    verdict = _own_scores(candidate, settings)
    is_routine = False
    if served:
        verdict.served_version = served.number
        try:
            is_routine = _compare(candidate, served, settings, verdict) and not served.record.forced
        except CannotCompare as problem:
            verdict.reasons = [str(problem)]
    # The served version has shown that it beats guessing. Asking that of every retrain would only refuse by chance.
    if not is_routine:
        verdict.reasons[:0] = score_rules.no_better_than_guessing(
            outcomes, candidate.metrics[0], settings, lambda: referee.cross_validate(candidate.data)
        )
    verdict.reasons += _below_floors(candidate, settings)
    if outcomes.total_rows < settings.min_test_rows:
        verdict.notes.append(f"With {outcomes.total_rows} test rows, the scores are only a rough guide.")
    return verdict


def _own_scores(candidate: Candidate, settings: GateSettings) -> Verdict:
    """A verdict with what is known of the candidate alone, and no reasons yet."""
    outcomes, manifest, main = candidate.outcomes, candidate.manifest, candidate.metrics[0]
    unknown_rate = drift.unknown_rate(candidate.export, candidate.sample_texts(candidate.test_sample.rows))
    summary = drift.summarise(candidate.data.profile, unknown_rate)
    return Verdict(
        metrics=outcomes.metrics(manifest.multi_label, manifest.abstains),
        score=Score(
            metric=main, value=outcomes.score(main), interval=score_interval(outcomes, main), rows=outcomes.total_rows
        ),
        validation=candidate.manifest.training.validation,
        memory=Memory(data=summary, recipe=candidate.recipe, tolerance=settings.tolerance),
    )


def _below_floors(candidate: Candidate, settings: GateSettings) -> Iterator[str]:
    for floor in settings.floors:
        outcomes, lengths, cells = candidate.sliced(score_rules.length_borders(floor), floor.column)
        yield from score_rules.below_floor(outcomes, floor, lengths, cells)


def _compare(candidate: Candidate, version: Version, settings: GateSettings, verdict: Verdict) -> bool:
    """Add the comparison with the served version to `verdict`. True if it found no fault and no risky change."""
    check_loads(version)
    with reading(version):
        lost_outputs = _optional_outputs(Manifest.read(version.path)) - _optional_outputs(candidate.manifest)
        is_the_same = model_digest(version.path) == model_digest(candidate.export)
    if lost_outputs:
        verdict.reasons.append(
            f"The served version {version.number} ({version.path}) is incompatible: its clients may read "
            f"`{', '.join(sorted(lost_outputs))}`, which the new model lacks. {START_AFRESH}"
        )
        return False
    if is_the_same:
        verdict.served_metrics = verdict.metrics
        return True
    with reading(version):
        served = ServedClassifier.read(version, candidate.data.profile)
    comparison = CandidateAgainstServed(candidate, served, settings)
    comparison.add_to(verdict)
    _add_drift(candidate, served, verdict)
    return not comparison.risks and not verdict.reasons


def _add_drift(candidate: Candidate, served: ServedClassifier, verdict: Verdict) -> None:
    if not served.memory.data or not verdict.memory.data:
        return
    test_rows = candidate.test_sample.rows
    unseen = test_rows.filter(~served.has_trained_on(test_rows))
    unknown_to_served = None
    if 2 * len(unseen) >= len(test_rows):  # else too few are left to compare with its own figure
        with reading(served.version):
            unknown_to_served = drift.unknown_rate(served.version.path, candidate.sample_texts(unseen))
    then = served.memory.data.model_copy(update={"label_shares": served.label_shares})
    verdict.drift = list(drift.what_moved(then, verdict.memory.data, unknown_to_served))
    verdict.notes += verdict.drift or ["No drift was found in label shares, text lengths or unknown words."]


def _optional_outputs(manifest: Manifest) -> set[str]:
    outputs = {
        "chosen": manifest.multi_label,
        "accepted": manifest.abstains,
        "embedding": manifest.kind == "embeddings",
    }
    return {name for name, present in outputs.items() if present}
