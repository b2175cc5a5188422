"""Decides whether new word vectors may replace the served ones."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...config.sections.word2vec import Word2VecSettings
from ...formats.records.manifest import EXTRA, EmbeddingsManifest, EmbeddingsTraining
from ...formats.records.verdict import Verdict
from ...formats.vectors import WordVectors
from ...formats.vectors.arrays import unit_length
from ...formats.vectors.scores import Similarities, WordTest, alignment, known_items, read_word_tests
from ...serving.store import Version
from .loading import CannotCompare, check_loads, reading
from .statistics import Change, correlation_effects

COLLAPSED_COSINE = 0.99
FEWEST_SHARED_WORDS, MOST_SHARED_WORDS, WORDS_ASKED = 60, 2000, 500
NEIGHBOURS = 10
NEAR_SHARE, FEWEST_NEAR = 0.05, 20
"""A word is near another if it is among this share of the shared words that are closest to that one."""
LOSS_NOISE, SIZE_NOISE = 1.01, 0.9


@dataclass(frozen=True)
class VectorExport:
    """What the gate reads of an export of word vectors."""

    vectors: WordVectors
    training: EmbeddingsTraining
    objective: tuple[str, int] | None = None
    """The kind of loss and the number of noise words, which two losses must share to be comparable."""
    pooling: str = "weighted"

    @classmethod
    def read(cls, folder: Path) -> Self:
        manifest, vectors = EmbeddingsManifest.read(folder), WordVectors.load(folder / EXTRA)
        if vectors.matrix.ndim != 2 or len(vectors.matrix) != len(vectors.words):
            raise ValueError("its words and its vectors differ in number")
        objective = manifest.settings.word2vec.loss, manifest.settings.word2vec.negatives
        return cls(vectors, manifest.training, objective, manifest.settings.pooling)

    def metrics(self) -> dict[str, float]:
        return self.training.model_dump(include={"corpus_words", "vocabulary_size", "held_out_loss"}, exclude_none=True)


def judge_export(export: Path, served: Version | None, settings: Word2VecSettings) -> Verdict:
    """The verdict on an export. A served version that cannot be read is one more reason to refuse, and no error."""
    baseline, problems = None, []
    if served:
        try:
            check_loads(served)
            with reading(served):
                baseline = VectorExport.read(served.path)
        except CannotCompare as problem:
            problems.append(str(problem))
    verdict = judge(VectorExport.read(export), baseline, settings)
    verdict.reasons += problems
    verdict.served_version = served.number if served else None
    return verdict


def judge(candidate: VectorExport, served: VectorExport | None, settings: Word2VecSettings) -> Verdict:
    """Put new vectors, and the served ones if there are any, to every rule."""
    verdict = Verdict(metrics=candidate.metrics(), served_metrics=served.metrics() if served else {})
    if not np.isfinite(candidate.vectors.matrix).all():
        verdict.reasons.append("Some vectors hold NaN or infinity. Lower word2vec.learning_rate.")
        verdict.broken = True
        return verdict
    _check_collapse(candidate.vectors, verdict)
    if served:
        _check_sizes(candidate.training, served.training, settings.min_size_ratio, verdict)
        _check_alignment(candidate, served, settings.min_alignment, verdict)
        if (old := served.vectors.matrix.shape[1]) != (new := candidate.vectors.matrix.shape[1]):
            verdict.notes.append(f"These vectors have {new} dimensions, where the served ones have {old}.")
    tests = read_word_tests(settings)
    if served and not tests and not verdict.reasons:
        _check_neighbours(candidate, served, settings.min_neighbors_kept, verdict)
    for test in tests:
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


def _check_sizes(candidate: EmbeddingsTraining, served: EmbeddingsTraining, ratio: float, verdict: Verdict) -> None:
    sizes = {"vocabulary": (candidate.vocabulary_size, served.vocabulary_size)}
    if not candidate.continuation:  # which keeps what it had learnt, however little text it adds
        sizes = {"corpus": (candidate.corpus_words, served.largest_corpus_words), **sizes}
    for what, (new, old) in sizes.items():
        verdict.notes.append(f"The {what} went from {old:,.0f} words to {new:,.0f}.")
        if new < ratio * old:
            verdict.reasons.append(
                f"The {what} has {new:,.0f} words, against {old:,.0f} for the served version. "
                "Mend the corpus if it was cut short. If it is meant to be smaller, lower word2vec.min_size_ratio."
            )


def _check_alignment(candidate: VectorExport, served: VectorExport, least: float, verdict: Verdict) -> None:
    """Say whether the embeddings that clients have stored still hold. A continued training must keep them."""
    if candidate.pooling != served.pooling:
        verdict.notes.append(
            f"word2vec.pooling goes from {served.pooling} to {candidate.pooling}, so compute stored embeddings again."
        )
    if np.array_equal(candidate.vectors.matrix, served.vectors.matrix):
        return
    if not candidate.training.continuation:
        verdict.notes.append(
            "These vectors are a new space, in which stored embeddings do not hold. To keep the served one, use --from."
        )
        return
    cosine = alignment(served.vectors, candidate.vectors)
    finding = f"Common words have a median cosine of {cosine:.3f} with their served vectors"
    if cosine >= least:
        verdict.notes.append(f"{finding}.")
    else:
        verdict.reasons.append(
            f"{finding}, so stored embeddings would no longer match. Check that --from names the served vectors, and "
            "the corpus. If the change is meant, declare it with "
            f"word2vec.min_alignment={math.floor(100 * cosine) / 100:g}."
        )


def _check_neighbours(candidate: VectorExport, served: VectorExport, least: float, verdict: Verdict) -> None:
    """Refuse vectors whose common words have lost their neighbours, as they do when the corpus is scrambled."""
    kept = _neighbours_kept(served.vectors, candidate.vectors)
    if kept is None:
        verdict.notes.append("The two versions share too few words to compare their neighbours.")
        return
    verdict.notes.append(f"Common words are still near {kept:.0%} of their neighbours in the served version.")
    # More text rightly moves words, and vectors that fit as much text at least as well are not the worse ones.
    growth = candidate.training.corpus_words / served.training.largest_corpus_words
    if kept >= least / max(growth, 1) or (growth >= SIZE_NOISE and _fits_as_well(candidate, served)):
        return
    verdict.reasons.append(
        f"Common words are still near only {kept:.0%} of their neighbours in the served version. Mend the corpus if "
        "its words are out of order or it is the wrong file. If the change is meant, declare it with "
        f"word2vec.min_neighbors_kept={math.floor(100 * kept) / 100:g}."
    )


def _neighbours_kept(old: WordVectors, new: WordVectors) -> float | None:
    """The share of common words' nearest neighbours in `old` that are still near them in `new`."""
    known_to_both = (word for word in old.words if new.find(word) is not None)
    shared = list(itertools.islice(known_to_both, MOST_SHARED_WORDS))
    if len(shared) < FEWEST_SHARED_WORDS:
        return None

    def nearest_first(vectors: WordVectors) -> np.ndarray:
        unit = unit_length(vectors.matrix[[vectors.row(word) for word in shared]])  # [shared, dim]
        cosines = unit[:WORDS_ASKED] @ unit.T  # [asked, shared]
        np.fill_diagonal(cosines, -np.inf)
        return np.argsort(-cosines, axis=1)

    new_ranks = np.argsort(nearest_first(new), axis=1)  # [asked, shared]
    ranks_of_old_neighbours = np.take_along_axis(new_ranks, nearest_first(old)[:, :NEIGHBOURS], axis=1)
    return float(np.mean(ranks_of_old_neighbours < max(FEWEST_NEAR, NEAR_SHARE * len(shared))))


def _fits_as_well(candidate: VectorExport, served: VectorExport) -> bool:
    """Whether training ended on a loss no higher than the served version's."""
    new, old = candidate.training.history, served.training.history
    return bool(new and old and candidate.objective == served.objective and new[-1].loss <= LOSS_NOISE * old[-1].loss)


def _score(
    test: WordTest, candidate: VectorExport, served: VectorExport | None, tolerance: float, verdict: Verdict
) -> None:
    """Score both versions on one file of analogies or similarities, and refuse a clear fall beyond `tolerance`."""

    def answer(export: VectorExport, metrics: dict[str, float]) -> np.ndarray:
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
            f"versions know, by more than word2vec.max_score_drop ({tolerance:g}). Check the corpus and the "
            "settings, or raise that limit."
        )


def _change(test: WordTest, old: np.ndarray, new: np.ndarray, items: np.ndarray) -> Change:
    """Compare two versions' answers [all items] on the items with these numbers."""
    if not isinstance(test, Similarities):
        return Change.in_share(old[items], new[items])
    before, after = (correlation_effects(cosines[items], test.ratings[items]) for cosines in (old, new))
    return Change.paired(test.score(old, items), test.score(new, items), after - before)
