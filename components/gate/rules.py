"""The reasons to refuse a classifier, each a sentence with its figures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, stats

from ...config.sections.gate import Floor, GateSettings
from ...models.outcomes import Outcomes

ONE_SIDED_95, TWO_SIDED_95 = 1.645, 1.96
NAMES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "micro_f1": "Micro-F1", "f1": "F1"}
LISTED = 5


@dataclass(frozen=True)
class Change:
    """How far a score fell between two models, on the same rows."""

    metric: str
    before: float
    after: float
    standard_error: float

    @classmethod
    def between(cls, before: Outcomes, after: Outcomes, metric: str) -> "Change":
        error = np.std(before.influence(metric) - after.influence(metric)) / np.sqrt(len(after))
        return cls(metric, before.score(metric), after.score(metric), float(error))

    @property
    def drop(self) -> float:
        return round(self.before - self.after, 9)

    def __str__(self) -> str:
        low, high = (100 * (-self.drop + side * TWO_SIDED_95 * self.standard_error) for side in (-1, 1))
        return (
            f"{NAMES[self.metric]} went from {self.before:.1%} to {self.after:.1%} "
            f"({-100 * self.drop + 0:+.1f} points; 95% interval {low:+.1f} to {high:+.1f})"
        )


def no_better_than_guessing(candidate: Outcomes, metric: str, settings: GateSettings) -> Iterator[str]:
    """On a handful of rows nothing is certain, so there any lead will do."""
    commonest, rows = int(candidate.truth.sum(0).argmax()), len(candidate)
    always = sparse.csr_array((np.ones(rows, np.int8), (range(rows), [commonest] * rows)), candidate.truth.shape)
    change = Change.between(replace(candidate, chosen=always), candidate, metric)
    margin = ONE_SIDED_95 * change.standard_error if rows >= settings.min_test_rows else 0
    lead = -change.drop
    if change.after < 1 and (lead <= margin or not _depends_on_the_text(candidate, settings)):
        yield (
            f"{NAMES[change.metric]} of {change.after:.1%} on {rows:,} test rows is no better, beyond chance, than the "
            f"{change.before:.1%} of always answering {candidate.labels[commonest]!r}."
        )


def _depends_on_the_text(candidate: Outcomes, settings: GateSettings) -> bool:
    """Random answers beat a constant one on F1, so the hits must also exceed those of shuffled answers."""
    expected = float(candidate.truth.mean(0) @ candidate.chosen.sum(0))
    hits = (candidate.truth * candidate.chosen).sum()
    if len(candidate) < settings.min_test_rows:
        return bool(hits > expected)
    truth, chosen = candidate.truth.mean(0), candidate.chosen.mean(0)
    spread = np.sqrt(2 * len(candidate) * (truth * (1 - truth)) @ (chosen * (1 - chosen)))
    return bool(hits - expected > ONE_SIDED_95 * spread)


def worse_scores(changes: list[Change], shortfalls: Mapping[str, float], settings: GateSettings) -> Iterator[str]:
    """`shortfalls` say how far the served version already is below the best before it. The first change leads."""
    limit = f"gate.tolerance of {100 * settings.tolerance:g} points"
    worst = max(settings.worst_drop, 2 * settings.tolerance)
    for place, change in enumerate(changes):
        noise = ONE_SIDED_95 * change.standard_error
        # The other metrics would double the false alarms, so their fall must also stand clear of noise.
        allowed = settings.tolerance if place == 0 else max(settings.tolerance, noise)
        earlier = shortfalls.get(change.metric, 0)
        if change.drop > allowed:
            yield f"{change}, a fall beyond {limit}."
        elif change.drop > 0 and change.drop + earlier > allowed:
            yield f"{change}. With {100 * earlier:.1f} points lost by earlier releases, that is beyond {limit}."
        elif place == 0 and change.drop + noise > worst:
            yield f"{change}: too few test rows to rule out a fall of {100 * worst:g} points (gate.worst_drop)."


def collapsed_classes(served: Outcomes, candidate: Outcomes, settings: GateSettings) -> Iterator[str]:
    old_hits, new_hits = served.truth * served.chosen, candidate.truth * candidate.chosen
    rows, before, after, both = (m.sum(0) for m in (served.truth, old_hits, new_hits, old_hits * new_hits))
    for place in np.flatnonzero(after < settings.min_recall_share * before).tolist():
        lost, gained = int(before[place] - both[place]), int(after[place] - both[place])
        if stats.binomtest(lost, lost + gained, alternative="greater").pvalue < 0.05:
            yield (
                f"Recall of {served.labels[place]!r} collapsed from {before[place] / rows[place]:.0%} to "
                f"{after[place] / rows[place]:.0%} on its {rows[place]:,} test rows."
            )


def vanished_labels(served: list[str], candidate: list[str]) -> Iterator[str]:
    if gone := sorted(set(served) - set(candidate)):
        more = f" and {len(gone) - LISTED} more" if len(gone) > LISTED else ""
        yield f"The served version answers {', '.join(map(repr, gone[:LISTED]))}{more}, which the new data lacks."


def shrunk_data(served_rows: int, rows: int, settings: GateSettings) -> Iterator[str]:
    if rows < settings.min_data_share * served_rows:
        yield (
            f"The data has {rows:,} rows, {rows / served_rows:.0%} of the served version's {served_rows:,} "
            f"(gate.min_data_share is {settings.min_data_share:.0%}). Was its export cut short?"
        )


def below_floor(candidate: Outcomes, floor: Floor, lengths: np.ndarray, cells: np.ndarray | None) -> Iterator[str]:
    """`cells` holds each row's value in the floor's column."""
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
            name = NAMES.get(floor.metric, floor.metric.capitalize())
            judged = f"the {counted.sum():,} test rows{scope}"
            yield f"{name} is {score:.1%} on {judged}, below the floor of {floor.at_least:.1%}."
