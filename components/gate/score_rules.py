"""The reasons to refuse a classifier that lie in its scores, each a sentence with its figures and what to do."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...config.messages import listing
from ...config.sections.gate import Floor, GateSettings
from ...formats.records.verdict import METRIC_NAMES, Comparison, Memory
from ...models.outcomes import Outcomes
from .statistics import Change, share_interval

ONE_SIDED_95, ONE_SIDED_99 = 1.645, 2.326
FEW_TEST_ROWS = 300
"""Below this, a weak but useful model often cannot show on the test rows alone that it beats guessing."""


def no_better_than_guessing(
    candidate: Outcomes, metric: str, settings: GateSettings, cross_validate: Callable[[], Outcomes] | None = None
) -> Iterator[str]:
    """Refuse a model that does not beat the commonest label. On a handful of rows any lead will do.

    `cross_validate` gives a simple model's answers to all the rows, as further evidence when test rows are few.
    """
    commonest, guessing = _always_the_commonest(candidate)
    change = Change.in_metric(guessing, candidate, metric, imagined=0)
    errors = ONE_SIDED_95 if candidate.total_rows >= settings.min_test_rows else 0
    leads = -change.drop > errors * change.standard_error and _depends_on_the_text(candidate, errors)
    if leads or change.after == 1:
        return
    if cross_validate and candidate.total_rows < FEW_TEST_ROWS and _keeps_up_with(cross_validate(), candidate):
        return
    yield (
        f"{METRIC_NAMES[metric]} of {change.after:.1%} on {candidate.total_rows:,} test rows is no better, beyond "
        f"chance, than the {change.before:.1%} of always answering {commonest!r}. Check that the labels belong to "
        "their texts; if they do, add rows."
    )


def _always_the_commonest(outcomes: Outcomes) -> tuple[str, Outcomes]:
    """The commonest label of these rows, and the outcomes of giving it to every one."""
    top = np.full(len(outcomes), (outcomes.copies @ outcomes.truth).argmax())
    chosen = sparse.eye_array(len(outcomes.labels), dtype=np.int8, format="csr")[top]
    return outcomes.labels[top[0]], replace(outcomes, chosen=chosen, top=top)


def _depends_on_the_text(outcomes: Outcomes, standard_errors: float) -> bool:
    """Whether the hits exceed those of the same answers shuffled. Random answers would beat a constant one on F1."""
    rows, copies = outcomes.total_rows, outcomes.copies
    truth, chosen = copies @ outcomes.truth / rows, copies @ outcomes.chosen / rows  # [labels]
    expected = rows * truth @ chosen
    spread = np.sqrt(2 * rows * (truth * (1 - truth)) @ (chosen * (1 - chosen)))
    return bool((copies @ outcomes.hits).sum() - expected > standard_errors * spread + 1e-9)


def _keeps_up_with(simple: Outcomes, candidate: Outcomes) -> bool:
    """Whether a simple model shows that the labels can be learnt, and the candidate may well be as good."""
    accuracy = simple.top_is_right.mean()
    guessing = _always_the_commonest(simple)[1].top_is_right.mean()
    # Folds share their training rows, which makes their answers vary more than independent ones: so ask for 99%.
    can_be_learnt = accuracy > guessing and _depends_on_the_text(simple, ONE_SIDED_99)
    _, at_best = share_interval(candidate.share(candidate.top_is_right), candidate.total_rows)
    return bool(can_be_learnt and at_best >= accuracy and np.ptp(candidate.top) > 0)


@dataclass(frozen=True)
class Contest:
    """The served version's and the candidate's answers to one set of test rows."""

    served: Outcomes
    candidate: Outcomes
    metrics: Sequence[str]
    """The main one first."""
    rows: str
    """Which rows these are, as in "test rows new to both"."""
    paired: bool = True
    """False if each model answered rows of its own."""
    needs_proof: bool = False
    """Whether the candidate must show that it is no worse, or is refused only if it is shown to be worse."""

    @cached_property
    def changes(self) -> dict[str, Change]:
        compare = Change.in_metric if self.paired else Change.unpaired
        return {metric: compare(self.served, self.candidate, metric) for metric in self.metrics}

    def comparison(self, metric: str | None = None) -> Comparison:
        metric = metric or self.metrics[0]
        change = self.changes[metric]
        return Comparison(
            metric=metric,
            served=change.before,
            candidate=change.after,
            interval=change.interval,
            rows=self.candidate.total_rows,
            which_rows=self.rows,
        )


def worse_scores(
    contests: Sequence[Contest], earlier: Memory, risks: Sequence[str], settings: GateSettings
) -> Iterator[str]:
    """Refuse on evidence of harm, or for want of evidence of no harm in a contest that needs proof.

    The first contest is the one on the new test rows. `risks` are clauses that say why proof is needed.
    """
    worst_drop = max(settings.worst_drop, 2 * settings.tolerance)
    falls, doubts = [], []  # each has the setting that would let it pass, and its sentence
    for contest in contests:
        for metric, change in contest.changes.items():
            said = str(contest.comparison(metric))
            needs_proof = contest.needs_proof and metric == contest.metrics[0]
            total = _with_earlier_falls(change, metric, earlier) if contest is contests[0] else change
            if change.drop > settings.tolerance and (change.is_clear_fall or needs_proof):
                falls.append((total.drop, f"{said}, a fall beyond gate.tolerance."))
            elif change.drop > 0 and total.drop > settings.tolerance and total.is_clear_fall:
                lost = f"{100 * (total.drop - change.drop):.1f} points lost by earlier releases"
                falls.append((total.drop, f"{said}. With {lost}, that is beyond gate.tolerance."))
            if needs_proof and (worst := change.drop + change.margin) > worst_drop:
                doubts.append((worst, f"{said}: too few rows to rule out a fall of {100 * worst_drop:g} points."))
    if not falls and not doubts:
        return
    limits = {"gate.tolerance": falls, "gate.worst_drop": doubts}
    enough = [f"{key}={math.floor(100 * max(found)[0] + 1) / 100:g}" for key, found in limits.items() if found]
    if risks:
        advice = f"Since the served version, {listing(risks, 3)}. Undo that if it is a mistake"
        advice += "" if falls else ", or add rows or a --test file"
    else:
        advice = "The settings are the same, so look for wrong labels or a skewed batch in the data"
    sentence = falls[0][1] if falls else doubts[0][1]
    yield f"{sentence} {advice}. To accept it, run once with {' and '.join(enough)}."


def _with_earlier_falls(change: Change, metric: str, earlier: Memory) -> Change:
    """The change since the best version so far."""
    error = math.hypot(change.standard_error, earlier.shortfall_errors.get(metric, 0))
    return Change(change.before + earlier.shortfalls.get(metric, 0), change.after, error)


def shortfalls(contest: Contest, earlier: Memory) -> Mapping[str, Change]:
    """By metric, the change since the best version, where the candidate is below that version."""
    totals = {metric: _with_earlier_falls(change, metric, earlier) for metric, change in contest.changes.items()}
    return {metric: total for metric, total in totals.items() if total.drop > 0}


def collapsed_classes(contests: Sequence[Contest], settings: GateSettings) -> Iterator[str]:
    """Refuse a candidate that has lost most of a class, which the overall scores may hide."""
    collapsed: dict[str, str] = {}
    for contest in (contest for contest in contests if contest.paired):
        matrices = [matrix.tocsc() for matrix in (contest.served.truth, contest.served.hits, contest.candidate.hits)]
        copies = contest.candidate.copies
        _, old_hits, new_hits = (copies @ matrix for matrix in matrices)  # [labels]
        for place in np.flatnonzero(new_hits < settings.min_recall_share * old_hits).tolist():
            has_label, before, after = (matrix[:, [place]].toarray()[:, 0] > 0 for matrix in matrices)  # [rows]
            recall = Change.in_share(before[has_label], after[has_label], copies=copies[has_label])
            if recall.is_clear_fall:
                label = contest.served.labels[place]
                fall = f"from {recall.before:.0%} to {recall.after:.0%} on its {copies[has_label].sum():,} test rows"
                collapsed.setdefault(label, f"{label!r} collapsed {fall}")
    if collapsed:
        yield (
            f"Recall of {listing(list(collapsed.values()), 3)}. Check the labels of such a class, and add rows to it. "
            "To accept it, run once with gate.min_recall_share=0."
        )


def lost_coverage(contest: Contest, was_abstaining: bool, settings: GateSettings) -> Iterator[str]:
    """Refuse a candidate that accepts far fewer answers.

    If the served version never abstains, a fall is what was asked for, unless nothing at all is left.
    """
    coverage, rows = Change.in_coverage(contest.served, contest.candidate, contest.paired), contest.candidate.total_rows
    too_low = coverage.after < settings.min_coverage_share * coverage.before
    if too_low and (coverage.after == 0 or (was_abstaining and coverage.is_clear_fall)):
        enough = math.floor(100 * coverage.after / coverage.before) / 100
        yield (
            f"Coverage fell from {coverage.before:.0%} to {coverage.after:.0%} of {rows:,} test rows: "
            "the other answers are marked as unsure. Lower classifier.target_precision or classifier.off_topic, or add "
            "rows. "
            f"To accept it, run once with gate.min_coverage_share={enough:g}."
        )


def length_borders(floor: Floor) -> list[int]:
    """The lengths at which a text enters and leaves a floor's slice."""
    first_too_long = [] if floor.max_length is None else [floor.max_length + 1]
    return [floor.min_length or 0, *first_too_long]


def below_floor(candidate: Outcomes, floor: Floor, lengths: np.ndarray, cells: np.ndarray | None) -> Iterator[str]:
    """Refuse for each slice that misses a floor.

    `lengths` [rows] are those of the texts, and `cells` [rows] the values in the floor's column.
    """
    rows, where = np.ones(len(candidate), bool), []
    if floor.min_length is not None:
        rows &= lengths >= floor.min_length
        where.append(f"at least {floor.min_length} characters")
    if floor.max_length is not None:
        rows &= lengths <= floor.max_length
        where.append(f"at most {floor.max_length} characters")
    slices = [(rows, where)]
    if cells is not None:
        values = sorted(set(cells)) if floor.value is None else [floor.value]
        slices = [(rows & (cells == value), [*where, f"{floor.column} {value!r}"]) for value in values]
    for rows, where in slices:
        counted = rows
        if floor.label is not None:
            counted = rows & (candidate.truth @ (np.array(candidate.labels) == floor.label) > 0)
            where = [f"label {floor.label!r}", *where]
        scope = f" with {' and '.join(where)}" if where else ""
        if not counted.any():
            yield f"There is no test row{scope}, so its floor cannot be checked."
            continue
        if floor.metric in ("precision", "recall", "f1"):
            score = candidate.where(rows).per_class()[str(floor.label)][floor.metric]
        else:
            score = candidate.where(counted).score(floor.metric)
        if score < floor.at_least:
            name = METRIC_NAMES[floor.metric]
            judged = f"the {candidate.copies[counted].sum():,} test rows{scope}"
            yield f"{name} is {score:.1%} on {judged}, below the floor of {floor.at_least:.1%}."
