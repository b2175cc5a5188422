"""Decides whether new word vectors may replace the served ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...config.sections.word2vec import Word2VecSettings
from ...formats.records.manifest import EXTRA, EmbeddingsManifest, EmbeddingsTraining
from ...formats.records.verdict import Verdict
from ...formats.vectors import WordVectors
from ...formats.vectors.scores import Similarities, WordTest, known_items, read_word_tests
from .statistics import Change, correlation_effects

COLLAPSED_COSINE = 0.99


@dataclass(frozen=True)
class Export:
    vectors: WordVectors
    training: EmbeddingsTraining

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(WordVectors.load(folder / EXTRA), EmbeddingsManifest.read(folder).training)

    def metrics(self) -> dict[str, float]:
        return self.training.model_dump(include={"corpus_words", "vocabulary_size", "held_out_loss"}, exclude_none=True)


def judge(candidate: Export, served: Export | None, settings: Word2VecSettings) -> Verdict:
    verdict = Verdict(metrics=candidate.metrics(), served_metrics=served.metrics() if served else {})
    if not np.isfinite(candidate.vectors.matrix).all():
        verdict.reasons.append("Some vectors hold NaN or infinity. Lower word2vec.learning_rate.")
        verdict.broken = True
        return verdict
    _check_collapse(candidate.vectors, verdict)
    if served:
        _check_sizes(settings.min_size_ratio, verdict)
        if (old := served.vectors.matrix.shape[1]) != (new := candidate.vectors.matrix.shape[1]):
            verdict.notes.append(f"These vectors have {new} dimensions, where the served ones have {old}.")
    for test in read_word_tests(settings):
        _score(test, candidate, served, settings.max_score_drop, verdict)
    return verdict


def _check_collapse(vectors: WordVectors, verdict: Verdict) -> None:
    if 2 * np.count_nonzero(vectors.matrix.any(1)) <= len(vectors.words):
        verdict.reasons.append("The vectors have collapsed: most of them are zero. Check word2vec.learning_rate.")
    elif (cosine := float(np.square(vectors.unit.mean(0)).sum())) > COLLAPSED_COSINE:
        verdict.reasons.append(
            f"The vectors have collapsed: all point one way (mean cosine {cosine:.3f}), so they tell no words apart. "
            "Give more text, or raise word2vec.epochs."
        )


def _check_sizes(ratio: float, verdict: Verdict) -> None:
    for metric, what in (("corpus_words", "corpus"), ("vocabulary_size", "vocabulary")):
        new, old = verdict.metrics[metric], verdict.served_metrics[metric]
        if new < ratio * old:
            verdict.reasons.append(
                f"The {what} has {new:,.0f} words, against {old:,.0f} for the served version. "
                "If that is intended, lower word2vec.min_size_ratio."
            )


def _score(test: WordTest, candidate: Export, served: Export | None, tolerance: float, verdict: Verdict) -> None:
    def answer(export: Export, metrics: dict[str, float]) -> np.ndarray:
        answers = test.answer(export.vectors)
        if len(items := known_items(answers)):
            metrics[test.name] = test.score(answers, items)
        return answers

    new = answer(candidate, verdict.metrics)
    verdict.notes.append(f"{test.name}: the vectors know the words of {len(known_items(new)):,} of {len(new):,} items.")
    if not served:
        return
    old = answer(served, verdict.served_metrics)
    shared = known_items(new, old)  # or a larger vocabulary would be punished for taking on harder items
    if test.name in verdict.served_metrics and not len(shared):
        verdict.reasons.append(f"The vectors lack a word of every item of {test.name} that the served ones can answer.")
    elif len(shared) and (change := _change(test, old, new, shared)).drop > tolerance and change.is_clear_fall:
        verdict.reasons.append(
            f"{test.name} fell from {change.before:.3f} to {change.after:.3f} on the {len(shared):,} items that both "
            f"versions know, by more than word2vec.max_score_drop ({tolerance:g})."
        )


def _change(test: WordTest, old: np.ndarray, new: np.ndarray, items: np.ndarray) -> Change:
    """Compare two versions' answers [all items] on the items with these numbers."""
    if not isinstance(test, Similarities):
        return Change.in_share(old[items], new[items])
    before, after = (correlation_effects(cosines[items], test.ratings[items]) for cosines in (old, new))
    return Change.paired(test.score(old, items), test.score(new, items), after - before)
