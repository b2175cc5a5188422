"""The reasons to refuse a classifier that lie in its data, and the changes that call for a stricter comparison.

Broken data breaks the test rows in the same way, so scores alone would not show these.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ....config.messages import listing
from ....config.sections.gate import GateSettings
from ....formats.records.manifest import ClassifierManifest
from . import ledger
from .difference import MOVE, Difference, Relabelled

STRAY_TEXTS = 2
"""A label that had no more texts than this may vanish."""
FEW_TEXTS = 10
"""Losing or relabelling fewer texts than this is never remarkable."""
FEW_OF_A_CLASS = 5
ORDINARY_RELABELLING = 0.05
ORDINARY_SHRINKAGE = 0.1
ORDINARY_SKEW, ROWS_FOR_A_SKEW = 0.1, 100
ORDINARY_TURNOVER = 1 / 3
ORDINARY_RISE_IN_REPEATS = 0.15


def vanished_labels(served: Sequence[str], candidate: Sequence[str], difference: Difference | None) -> list[str]:
    """The labels that clients may rely on and that the candidate would no longer give."""
    gone = sorted(set(served) - set(candidate))
    return [label for label in gone if not difference or difference.classes_before[label] > STRAY_TEXTS]


def lost_classes(vanished: list[str], difference: Difference | None) -> Iterator[str]:
    """Refuse for each vanished label, with the declaration that fits what became of its rows."""
    successors = {label: heir for label in vanished if difference and (heir := _successor(label, difference))}
    if successors:
        moves = listing([f"{old!r} is now {new!r}" for old, new in successors.items()])
        yield (
            f"The served version answers labels that were renamed or merged: {moves}. If that is a mistake, mend the "
            f"data. If not, declare it by adding {json.dumps(successors, ensure_ascii=False)} to data.label_map."
        )
    if missing := [label for label in vanished if label not in successors]:
        retired = json.dumps(dict.fromkeys(missing), ensure_ascii=False)
        yield (
            f"The served version answers {listing(list(map(repr, missing)))}, which the new data lacks. Mend the data "
            f"if it was cut short. If not, declare it by adding {retired} to data.label_map, "
            "with the new name in place of null for a class that was renamed."
        )


def _successor(label: str, difference: Difference) -> str | None:
    """The label that took the place of `label` on most of its rows."""
    gained = Counter[str]()
    for (old, new), rows in _moves(difference.relabelled).items():
        if label in old:
            gained.update(dict.fromkeys(set(new) - set(old), rows))
    heir = max(gained, key=gained.__getitem__, default=None)
    return heir if heir and 2 * gained[heir] > difference.classes_before[label] else None


def _moves(relabelled: Relabelled) -> dict[tuple[tuple[str, ...], tuple[str, ...]], int]:
    """The rows that went from each set of labels to each other, commonest first."""
    counts = relabelled.moves.groupby(MOVE)["rows"].sum().sort_values(ascending=False, kind="stable")
    return {(tuple(old.split(ledger.JOINER)), tuple(new.split(ledger.JOINER))): n for (old, new), n in counts.items()}


def shrunk_data(difference: Difference, labels: Sequence[str], settings: GateSettings) -> Iterator[str]:
    """Refuse data that has lost much of its size, or much of one of the classes in `labels`."""
    shrunk = [part for part in _shrunk_parts(difference, labels) if part[0] < settings.min_data_share]
    if shrunk:
        enough = math.floor(100 * min(share for share, _ in shrunk)) / 100
        repeats = f", and {rise}" if (rise := _rise_in_repeats(difference)) else ""
        yield (
            f"Rows are gone: {listing([words for _, words in shrunk], 3)}{repeats}. Mend the data if its export was "
            "cut short or badly joined. If the rows were removed on purpose, declare it with "
            f"gate.min_data_share={enough:g}."
        )


def _shrunk_parts(difference: Difference, labels: Sequence[str]) -> Iterator[tuple[float, str]]:
    """The whole data, then each class, if it is smaller beyond chance: the share that is left, and that in words."""
    parts = {"the data": (difference.texts_before, difference.gone, difference.added)}
    by_class = difference.classes_before, difference.classes_gone, difference.classes_added
    for label in sorted(labels, key=lambda label: -difference.classes_gone[label]):
        parts[repr(label)] = (by_class[0][label], by_class[1][label], by_class[2][label])
    for name, (before, gone, added) in parts.items():
        # In a rolling window rows come and go at random, so a small class may shrink by chance.
        if gone - added > 3 * math.sqrt(gone + added):
            now = before - gone + added
            yield now / before, f"{name} went from {before:,} distinct texts to {now:,} ({now / before:.0%})"


def disputed_rows(difference: Difference, labels: Sequence[str]) -> Relabelled:
    """The relabelled rows, except those of classes that are not among `labels` any more, which have their own rule."""
    relabelled, known = difference.relabelled, set(labels)
    cells = relabelled.moves["old_labels"].unique()
    return relabelled.formerly([cell for cell in cells if known.issuperset(cell.split(ledger.JOINER))])


def are_many(disputed: Relabelled, difference: Difference, share: float) -> bool:
    """Whether the disputed rows are more than this share of the served version's texts."""
    return len(disputed) >= FEW_TEXTS and len(disputed) > share * difference.texts_before


def relabelled_rows(
    disputed: Relabelled, difference: Difference, look_corrected: bool, settings: GateSettings
) -> Iterator[str]:
    """Refuse if most of a class has been relabelled, or many rows whose new labels do not look like corrections."""
    moves, lost = _moves(disputed), Counter[str]()
    for (old, new), rows in moves.items():
        lost.update(dict.fromkeys(set(old) - set(new), rows))
    shares = [rows / difference.classes_before[label] for label, rows in lost.items() if rows >= FEW_OF_A_CLASS]
    excessive = [share for share in shares if share > max(0.5, settings.max_relabelled)]
    if are_many(disputed, difference, settings.max_relabelled) and not look_corrected:
        excessive.append(len(disputed) / difference.texts_before)
    if excessive:
        listed = [f"{rows:,} from {'|'.join(old)!r} to {'|'.join(new)!r}" for (old, new), rows in moves.items()]
        enough = math.ceil(100 * max(*excessive, len(disputed) / difference.texts_before)) / 100
        where = ledger.describe_lines(disputed.moves, "first", "last")
        yield (
            f"{len(disputed):,} of the served version's {difference.texts_before:,} texts are relabelled "
            f"({where}): {listing(listed, 3)}. Mend the data if labels were swapped or "
            f"shifted. If the new labels are right, declare it with gate.max_relabelled={enough:g}."
        )


def risky_changes(difference: Difference, labels: Sequence[str]) -> Iterator[str]:
    """The losses, repeats and skews of rows that could harm a model, each as a clause."""
    shrunk = [words for share, words in _shrunk_parts(difference, labels) if share < 1 - ORDINARY_SHRINKAGE]
    # Taking back the last batch returns to data that has passed before. A file cut short would bring no new rows.
    takes_back_a_batch = difference.gone_and_recent == difference.gone and difference.added > 0
    if shrunk and not takes_back_a_batch:
        yield f"rows are gone, as {shrunk[0]}"
    elif difference.gone > ORDINARY_TURNOVER * difference.texts_before:
        yield f"{difference.gone:,} of its {difference.texts_before:,} texts are gone"
    if rise := _rise_in_repeats(difference):
        yield rise
    if not shrunk and difference.added >= ROWS_FOR_A_SKEW and (skew := _greatest_skew(difference, labels)):
        yield skew


def _greatest_skew(difference: Difference, labels: Sequence[str]) -> str | None:
    """The class whose share has grown most, in words, if it has grown much. New classes are left out."""
    after = difference.classes_before + difference.classes_added - difference.classes_gone
    counts = np.array([[sizes[label] for label in labels] for sizes in (difference.classes_before, after)])
    old, new = counts / np.maximum(counts.sum(1, keepdims=True), 1)  # [labels]
    if not labels or (new - old).max() <= ORDINARY_SKEW:
        return None
    place = (new - old).argmax()
    return f"{labels[place]!r} went from {old[place]:.0%} of the rows to {new[place]:.0%}"


def _rise_in_repeats(difference: Difference) -> str | None:
    if difference.repeats_now - difference.repeats_before <= ORDINARY_RISE_IN_REPEATS:
        return None
    return f"rows that repeat another's text went from {difference.repeats_before:.0%} to {difference.repeats_now:.0%}"


def changed_settings(
    served: ClassifierManifest,
    candidate: ClassifierManifest,
    served_recipe: Mapping[str, Any] | None,
    recipe: Mapping[str, Any],
) -> Iterator[str]:
    """What has changed in how the model is trained, each as a clause. A recipe holds what a manifest does not."""
    # A search's winner has proved itself on held-out rows, so only what the search started from can be a risk.
    old, new = (_training_settings(one, before_search=bool(candidate.winner)) for one in (served, candidate))
    if served_recipe is not None:
        old, new = {**old, **served_recipe}, {**new, **recipe}
    for key in sorted({*old, *new}):
        if old.get(key) != new.get(key):
            before, after = ("unset" if value is None else value for value in (old.get(key), new.get(key)))
            yield f"{key} went from {before} to {after}"
    if ":" in candidate.settings.classifier.model and served.training.code != candidate.training.code:
        yield "the model's code has changed"


def _training_settings(manifest: ClassifierManifest, before_search: bool) -> dict[str, Any]:
    """Without the seed, which makes no model better or worse, and abstaining, which has a rule of its own."""
    left_out: dict[str, Any] = {"seed": True, "classifier": {"target_precision", "off_topic"}}
    settings = manifest.settings
    if before_search and manifest.winner:
        settings = settings.model_copy(update={"classifier": manifest.winner.start})
    sections = settings.model_dump(mode="json", exclude=left_out)
    return {f"{section}.{key}": value for section, values in sections.items() for key, value in values.items()}
