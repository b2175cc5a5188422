"""How the data differs from the served version's."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ...formats.records.manifest import ClassifierManifest
from ...formats.records.profile import DataProfile
from ...transforms.words import split_words

MOVED_SHARE, MOVED_LENGTH, MOVED_UNKNOWN = 0.03, 1.2, 0.02


def describe_data(profile: DataProfile, unknown_rate: float) -> dict[str, Any]:
    return {
        "rows": sum(profile.rows[split] for split in ("train", "validation", "test")),
        "label_shares": {label: count / profile.rows["train"] for label, count in profile.labels["train"].items()},
        "median_length": profile.median_length,
        "unknown_rate": unknown_rate,
    }


def unknown_rate(export: Path, texts: Sequence[str]) -> float:
    """The share of these texts' words that the export's training texts lack."""
    known = set((export / "assets" / "word").read_bytes().split()[::2])
    lowercase = ClassifierManifest.read(export).settings.text.lowercase
    words = split_words(tf.constant(texts, tf.string), lowercase).values.numpy()
    return float(np.mean([word not in known for word in words])) if len(words) else 0.0


def what_moved(then: Mapping[str, Any], now: Mapping[str, Any], unknown_to_served: float) -> Iterator[str]:
    old, new = then["label_shares"], now["label_shares"]
    shifts = sorted(((abs(new.get(name, 0) - old.get(name, 0)), name) for name in {*old, *new}), reverse=True)
    moved = [name for shift, name in shifts if shift >= MOVED_SHARE or name not in old]
    if moved:
        listed = ", ".join(f"{name!r} {old.get(name, 0):.0%} to {new.get(name, 0):.0%}" for name in moved[:5])
        yield f"Drift in label shares: {listed}{f', and {len(moved) - 5} more' if len(moved) > 5 else ''}."
    lengths = then["median_length"], now["median_length"]
    if max(lengths) > MOVED_LENGTH * min(lengths):
        yield f"Drift in length: the median text went from {lengths[0]:,.0f} to {lengths[1]:,.0f} characters."
    if abs(unknown_to_served - then["unknown_rate"]) >= MOVED_UNKNOWN:
        yield (
            f"Drift in words: the served version does not know {unknown_to_served:.1%} of the test words, "
            f"against {then['unknown_rate']:.1%} when it was published."
        )
