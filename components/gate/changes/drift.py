"""How the data differs from the served version's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from ....config.messages import listing
from ....formats.records.manifest import ClassifierManifest
from ....formats.records.profile import DataProfile
from ....formats.records.verdict import DataSummary
from ....transforms.words import split_words

MOVED_SHARE = 0.03
MOVED_LENGTH_RATIO = 1.2
MOVED_UNKNOWN_RATE = 0.02


def summarise(profile: DataProfile, unknown_rate: float) -> DataSummary:
    """The figures that a later run compares its data with."""
    return DataSummary(
        rows=sum(profile.rows[split] for split in ("train", "validation", "test")),
        label_shares={label: count / profile.rows["train"] for label, count in profile.labels["train"].items()},
        median_length=profile.median_length,
        unknown_rate=unknown_rate,
    )


def unknown_rate(export: Path, texts: Sequence[str]) -> float:
    """The share of these texts' words that the export's vocabulary lacks."""
    known = export_vocabulary(export)
    settings = ClassifierManifest.read(export).settings.text
    words = split_words(tf.constant(texts, tf.string), settings.lowercase, settings.pretokenized).values.numpy()
    return float(np.mean([word not in known for word in words])) if len(words) else 0.0


def export_vocabulary(export: Path) -> set[bytes]:
    """The export's words. Each line of its file has a word and a count."""
    return set((export / "assets" / "word").read_bytes().split()[::2])


def what_moved(then: DataSummary, now: DataSummary, unknown_to_served: float | None) -> Iterator[str]:
    """A sentence for each kind of drift. `unknown_to_served` is the served version's unknown rate on the new texts."""
    old, new = then.label_shares, now.label_shares
    shifts = sorted(((abs(new.get(name, 0) - old.get(name, 0)), name) for name in {*old, *new}), reverse=True)
    if moved := [name for shift, name in shifts if shift >= MOVED_SHARE]:
        moves = [f"{name!r} {old.get(name, 0):.0%} to {new.get(name, 0):.0%}" for name in moved]
        yield f"Drift in label shares: {listing(moves)}."
    lengths = then.median_length, now.median_length
    if max(lengths) > MOVED_LENGTH_RATIO * min(lengths):
        yield f"Drift in length: the median text went from {lengths[0]:,.0f} to {lengths[1]:,.0f} characters."
    if unknown_to_served is not None and abs(unknown_to_served - then.unknown_rate) >= MOVED_UNKNOWN_RATE:
        yield (
            f"Drift in words: the served version does not know {unknown_to_served:.1%} of the test words, "
            f"against {then.unknown_rate:.1%} when it was published."
        )
