"""What `auto` tries, and which of them it keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....config.sections.classifier import ClassifierSettings
from .calibration import Blend

QUICK_CNN = {"model": "cnn", "widths": [1, 2, 3], "decay": True, "max_norm": None}
CNN_FROM_SCRATCH = QUICK_CNN | {
    "filters": 64,
    "embedding_dim": 64,
    "epochs": 5,
    "learning_rate": 4e-3,
    "embedding_dropout": 0.3,
}
CNN_ON_VECTORS = QUICK_CNN | {
    "filters": 192,
    "embeddings": "static",
    "epochs": 12,
    "learning_rate": 4e-3,
    "embedding_dropout": 0.15,
}
LSTM_ON_VECTORS = {
    "model": "bilstm",
    "lstm_layers": [96],
    "lstm_pooling": "max",
    "epochs": 7,
    "decay": True,
    "embedding_dropout": 0.3,
}
FEW_TOKENS = 300_000
"""Up to this, an LSTM trains within about a minute."""
MANY_TOKENS = 1_500_000
"""Above this, a second n-gram model or a network without vectors costs minutes for a fraction of a point."""
LEAST_GAIN = 0.01
"""The share of the validation loss that one more network must save, to be worth its time at serving."""


def candidates(settings: ClassifierSettings, has_vectors: bool, tokens: int) -> dict[str, ClassifierSettings]:
    """It goes by the data's size and never by the clock, so that a run repeats."""
    if settings.model != "auto":
        return {settings.model: settings}
    tried: dict[str, dict[str, Any]] = {"ngram": {"model": "ngram"}}
    small = tokens <= MANY_TOKENS
    if has_vectors:
        tried["cnn"] = CNN_ON_VECTORS | ({} if small else {"epochs": 4, "filters": 128})
        tried |= {"bilstm": LSTM_ON_VECTORS} if tokens <= FEW_TOKENS else {}
    elif small:
        tried |= {"ngram-tfidf": {"model": "ngram", "weighting": "tfidf"}, "cnn": CNN_FROM_SCRATCH}
    given = settings.model_dump(exclude_defaults=True, exclude={"model"})
    return {name: ClassifierSettings.model_validate(own | given) for name, own in tried.items()}


def contenders(scores: Sequence[float]) -> list[int]:
    """The networks with at most twice the best one's error.

    With vectors all of these are kept: they earn their place on words that training lacks, and validation has few.
    """
    return [place for place, score in enumerate(scores) if 1 - score <= 2 * (1 - max(scores))]


def choose(logits: np.ndarray, truth: np.ndarray, multi_label: bool) -> list[int]:
    """From logits [networks, rows, labels]: the best network, then each that still improves the blend."""
    kept: list[int] = []
    loss = np.inf
    while others := [place for place in range(len(logits)) if place not in kept]:
        best, place = min((Blend.fit(logits[[*kept, other]], truth, multi_label).loss, other) for other in others)
        if best > loss * (1 - LEAST_GAIN):
            break
        kept, loss = [*kept, place], best
    return sorted(kept)
