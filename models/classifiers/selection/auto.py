"""What `auto` tries, and which of those networks it keeps."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ....config.sections.classifier import AUTO, ClassifierSettings
from ..networks.encoder import FROZEN
from ..training.rows import LabelledRows
from .blend import Blend
from .off_topic import WORDS

QUICK_CNN = {"model": "cnn", "widths": [1, 2, 3], "decay": True, "max_norm": None, "learning_rate": 4e-3}
CNN_FROM_SCRATCH = QUICK_CNN | {"filters": 64, "embedding_dim": 64, "epochs": 5, "embedding_dropout": 0.3}
CNN_ON_VECTORS = QUICK_CNN | {"filters": 192, "embeddings": "static", "epochs": 12, "embedding_dropout": 0.15}
SMALLER_CNN_ON_VECTORS = CNN_ON_VECTORS | {"filters": 128, "epochs": 4}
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


def tokens_to_read(rows: LabelledRows) -> int:
    """The words in an epoch, counted until they are many. Like a network, it skips the end of a very long text."""
    tokens = 0
    for pool in rows.pools([WORDS]):
        tokens += len(pc.list_flatten(pool[WORDS]))
        if tokens > MANY_TOKENS:
            break
    return tokens


def candidates(settings: ClassifierSettings, has_vectors: bool, tokens: int) -> dict[str, ClassifierSettings]:
    """The whole settings of each network to train, by its name."""
    return {name: settings.for_network(own) for name, own in networks_to_try(settings, has_vectors, tokens).items()}


def networks_to_try(settings: ClassifierSettings, has_vectors: bool, tokens: int) -> dict[str, dict[str, Any]]:
    """Each network's own values, by its name, for training texts of so many tokens. An encoder is not among them.

    The choice goes by the data's size and never by the clock, so that a run repeats.
    """
    if settings.model != AUTO:
        return {settings.model: {"model": settings.model}}
    if listed := listed_networks(settings):
        return _by_name(listed)
    tried: dict[str, dict[str, Any]] = {"ngram": {"model": "ngram"}}
    if has_vectors:
        tried["cnn"] = CNN_ON_VECTORS if tokens <= MANY_TOKENS else SMALLER_CNN_ON_VECTORS
        if tokens <= FEW_TOKENS:
            tried["bilstm"] = LSTM_ON_VECTORS
    elif tokens <= MANY_TOKENS:
        tried["ngram-tfidf"] = {"model": "ngram", "weighting": "tfidf"}
        tried["cnn"] = CNN_FROM_SCRATCH
    set_by_user = settings.model_dump(exclude_defaults=True, exclude={"model"})
    return {name: {key: own[key] for key in own if key not in set_by_user} for name, own in tried.items()}


def listed_networks(settings: ClassifierSettings) -> list[dict[str, Any]]:
    """The entries of `classifier.networks`, but for an encoder's head."""
    return [own for own in settings.networks or [] if own["model"] != FROZEN]


def _by_name(networks: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each is named after its model, and a second of the same model as `ngram-2`."""
    named, seen = {}, Counter[str]()
    for own in networks:
        model = own["model"]
        seen[model] += 1
        named[model if seen[model] == 1 else f"{model}-{seen[model]}"] = own
    return named


def close_to_the_best(scores: Sequence[float]) -> list[int]:
    """The places of the networks that have at most twice the best one's error.

    With vectors all of these are kept: they earn their place on words that training lacks, and validation has few.
    """
    least_error = 1 - max(scores)
    return [place for place, score in enumerate(scores) if 1 - score <= 2 * least_error]


def improving_the_blend(
    logits: np.ndarray, truth: np.ndarray, multi_label: bool, given: int = 0, most: int | None = None
) -> list[int]:
    """The places of the best network and each that still improves the blend. Logits are [networks, rows, labels].

    The first `given` networks are kept in any case, and no more than `most` in all.
    """
    own_losses = np.array([Blend.fit(own[None], truth, multi_label).loss for own in logits])

    def loss_of(places: list[int]) -> float:
        return Blend.fit(logits[places], truth, multi_label, own_losses[places]).loss

    kept = list(range(given)) or [int(own_losses.argmin())]
    loss = loss_of(kept)
    while len(kept) != most and (others := [place for place in range(len(logits)) if place not in kept]):
        loss_with = {other: loss_of([*kept, other]) for other in others}
        best = min(others, key=loss_with.__getitem__)
        if loss_with[best] > loss * (1 - LEAST_GAIN):
            break
        kept.append(best)
        loss = loss_with[best]
    return sorted(kept)
