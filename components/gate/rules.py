"""The reasons to refuse a classifier, each a sentence with its figures."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from ...config.sections.gate import Floor, GateSettings
from ...models.outcomes import Outcomes
from .statistics import Change

ONE_SIDED_95 = 1.645
NAMES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "micro_f1": "Micro-F1", "f1": "F1"}
LISTED = 5


def describe(metric: str, change: Change) -> str:
    low, high = change.interval
    return (
        f"{NAMES[metric]} went from {change.before:.1%} to {change.after:.1%} "
        f"({-100 * change.drop + 0:+.1f} points; 95% interval {100 * low:+.1f} to {100 * high:+.1f})"
    )


def no_better_than_guessing(candidate: Outcomes, metric: str, settings: GateSettings) -> Iterator[str]:
    """On a handful of rows nothing is certain, so there any lead will do."""
    commonest, rows = int(candidate.truth.sum(0).argmax()), len(candidate)
    always = sparse.csr_array((np.ones(rows, np.int8), (range(rows), [commonest] * rows)), candidate.truth.shape)
    change = Change.in_metric(replace(candidate, chosen=always), candidate, metric, imagined=0)
    margin = ONE_SIDED_95 * change.standard_error if rows >= settings.min_test_rows else 0
    lead = -change.drop
    if change.after < 1 and (lead <= margin or not _depends_on_the_text(candidate, settings)):
        yield (
            f"{NAMES[metric]} of {change.after:.1%} on {rows:,} test rows is no better, beyond chance, than the "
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


def worse_scores(
    changes: Mapping[str, Change], shortfalls: Mapping[str, float], settings: GateSettings
) -> Iterator[str]:
    """`shortfalls` say how far the served version already is below the best before it. The first change leads."""
    limit = f"gate.tolerance of {100 * settings.tolerance:g} points"
    worst = max(settings.worst_drop, 2 * settings.tolerance)
    for place, (metric, change) in enumerate(changes.items()):
        noise = ONE_SIDED_95 * change.standard_error
        # The other metrics would double the false alarms, so their fall must also stand clear of noise.
        allowed = settings.tolerance if place == 0 else max(settings.tolerance, noise)
        earlier = shortfalls.get(metric, 0)
        said = describe(metric, change)
        if change.drop > allowed:
            yield f"{said}, a fall beyond {limit}."
        elif change.drop > 0 and change.drop + earlier > allowed:
            yield f"{said}. With {100 * earlier:.1f} points lost by earlier releases, that is beyond {limit}."
        elif place == 0 and change.drop + noise > worst:
            yield f"{said}: too few test rows to rule out a fall of {100 * worst:g} points (gate.worst_drop)."


def collapsed_classes(served: Outcomes, candidate: Outcomes, settings: GateSettings) -> Iterator[str]:
    """Refuse a candidate that has lost most of a class, which the overall scores may hide."""
    truth, old_hits, new_hits = (matrix.tocsc() for matrix in (served.truth, served.hits, candidate.hits))
    for place in np.flatnonzero(new_hits.sum(0) < settings.min_recall_share * old_hits.sum(0)).tolist():
        has_label, before, after = (matrix[:, [place]].toarray()[:, 0] > 0 for matrix in (truth, old_hits, new_hits))
        recall = Change.in_share(before[has_label], after[has_label])
        if recall.is_clear_fall:
            yield (
                f"Recall of {served.labels[place]!r} collapsed from {recall.before:.0%} to {recall.after:.0%} "
                f"on its {has_label.sum():,} test rows."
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
