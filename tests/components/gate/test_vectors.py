import numpy as np
import pytest

from textmill.components.gate.vectors import VectorExport, judge
from textmill.config.sections.word2vec import Word2VecSettings
from textmill.formats.records.manifest import Continuation, EmbeddingsTraining, LossPoint
from textmill.formats.vectors import WordVectors

WORDS = [f"w{number}" for number in range(200)]
GOOD = np.random.default_rng(0).normal(size=(200, 20)).astype(np.float32)
GOOD[3::4] = GOOD[1::4] - GOOD[0::4] + GOOD[2::4]
RANDOM = np.random.default_rng(1).normal(size=(200, 20)).astype(np.float32)


def export(matrix=GOOD, corpus_words=1000, loss=2.0):
    end = LossPoint(epoch=1, step=1, loss=loss, learning_rate=0, words_per_second=1)
    training = EmbeddingsTraining(
        history=[end], corpus_words=corpus_words, vocabulary_size=len(matrix), held_out_loss=2.5
    )
    return VectorExport(WordVectors(WORDS[: len(matrix)], matrix), training)


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "quads.txt").write_text("".join(" ".join(WORDS[n : n + 4]) + "\n" for n in range(0, 200, 4)))
    cosines = (export().vectors.unit[:-1] * export().vectors.unit[1:]).sum(1)
    (tmp_path / "pairs.tsv").write_text("".join(f"w{n}\tw{n + 1}\t{cosine:f}\n" for n, cosine in enumerate(cosines)))
    return Word2VecSettings(analogy_files=[f"{tmp_path}/quads.txt"], similarity_files=[f"{tmp_path}/pairs.tsv"])


def test_sound_vectors_pass_with_their_scores(settings):
    verdict = judge(export(GOOD + 0.05 * RANDOM), export(), settings)
    assert verdict.reasons == []
    assert verdict.metrics["held_out_loss"] == 2.5
    assert verdict.metrics["analogy/quads"] == 1
    assert 0.95 < verdict.metrics["similarity/pairs"] < verdict.served_metrics["similarity/pairs"]


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        (export(np.where(GOOD > 3, np.nan, GOOD)), "NaN or infinity"),
        (export(GOOD * 0), "most of them are zero"),
        (export(GOOD * 0.01 + 1), "all point one way"),
        (export(corpus_words=400), "corpus has 400 words, against 1,000"),
        (export(GOOD[:80]), "vocabulary has 80 words, against 200"),
        (export(RANDOM, loss=2.1), "of their neighbours in the served version"),
    ],
)
def test_each_way_to_be_refused(candidate, reason):
    verdict = judge(candidate, export(), Word2VecSettings())
    assert len(verdict.reasons) == 1
    assert reason in verdict.reasons[0]
    assert verdict.broken == ("NaN" in reason)


@pytest.mark.parametrize(
    ("candidate", "least"),
    [
        (export(GOOD[:, ::-1] + 0.3 * RANDOM, loss=2.1), 0.5),
        (export(RANDOM, loss=1.9), 0.5),
        (export(RANDOM, corpus_words=10_000, loss=2.1), 0.5),
        (export(RANDOM, loss=2.1), 0.05),
    ],
    ids=["the same up to a rotation", "a better fit", "far more text", "declared"],
)
def test_neighbours_may_move_for_a_good_reason(candidate, least):
    assert judge(candidate, export(), Word2VecSettings(min_neighbors_kept=least)).reasons == []


def test_worse_vectors_are_refused_on_each_file_unless_nothing_is_served(settings):
    reasons = judge(export(RANDOM), export(), settings).reasons
    assert [reason.split(" from 1.000")[0] for reason in reasons] == ["analogy/quads fell", "similarity/pairs fell"]
    assert judge(export(RANDOM), None, settings).reasons == []


def test_new_words_are_not_held_against_a_candidate(settings):
    verdict = judge(export(np.r_[GOOD[:100], RANDOM[100:]]), export(GOOD[:100]), settings)
    assert verdict.metrics["analogy/quads"] < 0.6
    assert verdict.reasons == []


def test_one_miss_in_a_handful_of_questions_is_not_clearly_worse(settings):
    matrix = np.r_[RANDOM[:1], GOOD[1:3], RANDOM[3:4], GOOD[4:20]]
    verdict = judge(export(matrix), export(GOOD[:20]), settings.model_copy(update={"similarity_files": []}))
    assert verdict.metrics["analogy/quads"] == 0.8
    assert verdict.reasons == []


def continued(matrix, corpus_words=100):
    candidate = export(matrix, corpus_words)
    candidate.training.continuation = Continuation(
        origin={"manifest": "", "corpus": ""}, earlier_corpus_words=1000, new_words=0, word_cosine=1, text_cosine=1
    )
    return candidate


def test_a_continued_training_may_add_little_text_but_must_stay_in_the_served_space():
    assert judge(continued(GOOD + 0.1 * RANDOM), export(), Word2VecSettings()).reasons == []
    rotated = continued(GOOD[:, ::-1])
    (reason,) = judge(rotated, export(), Word2VecSettings()).reasons
    declared = float(reason.rpartition("word2vec.min_alignment=")[2].rstrip("."))
    assert judge(rotated, export(), Word2VecSettings(min_alignment=declared)).reasons == []


def test_a_fresh_training_is_measured_by_all_that_the_served_vectors_learnt_from():
    verdict = judge(export(GOOD[:, ::-1], corpus_words=100), continued(GOOD), Word2VecSettings())
    assert "100 words, against 1,000" in verdict.reasons[0]
    assert any("stored embeddings do not hold" in note for note in verdict.notes)
