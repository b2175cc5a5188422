import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from textmill.config.sections.vectors import VectorSettings
from textmill.formats.vectors import WordVectors
from textmill.formats.vectors.arrays import unit_length
from textmill.models.classifiers.token_rows import TokenRows
from textmill.models.word2vec.export import spelling
from textmill.models.word2vec.export.speller import Speller
from textmill.transforms.vocabulary import Vocabulary
from textmill.transforms.words import split_words

WORDS = ["wonderful", "terrible", "café", "acting", "director", "a", "影"]
COUNTS = np.arange(len(WORDS), 0, -1)
NONE_NEW = np.zeros(len(WORDS), bool)
PLAIN = WordVectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 16)).astype(np.float32))
VECTORS = spelling.with_subwords(PLAIN, COUNTS, NONE_NEW)


@pytest.mark.parametrize(("typo", "word"), [("wonderfull", "wonderful"), ("TERRIBEL", "terrible"), ("cafés", "café")])
def test_a_misspelt_word_is_nearest_to_the_right_one_also_after_saving(tmp_path, typo, word):
    VECTORS.save(tmp_path)
    assert typo not in VECTORS
    assert WordVectors.load(tmp_path).neighbors(typo)[0] == (word, pytest.approx(1, abs=0.05))


def test_an_earlier_word_keeps_its_vector_and_one_like_no_other_gets_the_average():
    np.testing.assert_array_equal(VECTORS[WORDS], PLAIN.matrix)
    assert VECTORS.similarity("ξψζ", PLAIN.unit.mean(axis=0)) == pytest.approx(1)


def trained_like(words, shared):
    """Random vectors, of which each has so much of one shared direction."""
    matrix = unit_length(np.random.default_rng(0).normal(size=(len(words), 64)).astype(np.float32))
    matrix[:, 0] = shared
    return WordVectors(words, matrix)


def improved(plain, counts):
    return spelling.with_subwords(plain, np.array(counts), np.ones(len(plain), bool))


def test_a_rare_word_turns_towards_its_relatives_and_a_common_one_stays():
    others = [f"{number:03}" for number in range(50)]
    plain = trained_like([*others, "wonderful", "wonderfully"], 0.5)
    turned = improved(plain, [5000] * 51 + [5])
    assert plain.similarity("wonderful", "wonderfully") < 0.4 < 0.7 < turned.similarity("wonderful", "wonderfully")
    assert (turned.unit * plain.unit).sum(axis=1)[:51].min() > 0.97


def test_rare_words_that_training_left_huddled_together_part():
    words = [chr(0x4E00 + number) for number in range(60)]  # no two share an n-gram
    plain = trained_like(words, [0.5] * 50 + [4] * 10)
    turned = improved(plain, [5000] * 50 + [5] * 10)
    assert plain.similarity(*words[-2:]) > 0.9 > 0.6 > turned.similarity(*words[-2:])


def test_two_opposite_groups_of_words_stay_opposite():
    words = [chr(0x4E00 + number) for number in range(30)]
    turned = improved(trained_like(words, [3] * 20 + [-3] * 10), [500] * 30)
    assert turned.similarity(words[0], words[-1]) < -0.4 < 0.4 < turned.similarity(*words[-2:])


@given(st.lists(st.text("ab", min_size=1), min_size=2, unique=True), st.integers(1, 3), st.integers(1, 10**9))
def test_any_vocabulary_gets_finite_vectors(words, dim, count):
    matrix = np.random.default_rng(0).normal(size=(len(words), dim)).astype(np.float32)
    turned = improved(WordVectors(words, matrix), [count] * len(words))
    assert np.isfinite(turned[[*words, "abc"]]).all()


def test_a_large_vocabulary_keeps_the_ngrams_of_its_common_words(monkeypatch):
    monkeypatch.setattr(spelling, "MOST_NGRAMS", 24)
    assert all(ngram in "<wonderful>" for ngram in spelling.with_subwords(PLAIN, COUNTS, NONE_NEW).subwords.ngrams)


@pytest.fixture(scope="module")
def in_graph():
    terms = Speller(16)
    terms.fill(VECTORS.subwords, *VECTORS.subwords.typical.offset_and_scale())
    return tf.function(
        lambda texts: terms(split_words(texts, False, True).values), [tf.TensorSpec([None], tf.string)], autograph=False
    )


@given(
    st.lists(st.lists(st.sampled_from(["won", "DER", "fé", "Café", "a", "影", "<", "ing"]), min_size=1).map("".join))
)
def test_the_graph_gives_a_spelling_the_vector_that_numpy_does(in_graph, words):
    np.testing.assert_allclose(in_graph(tf.constant(words, tf.string)), VECTORS.subwords.vectors(words), atol=1e-3)


def test_a_classifiers_word_that_the_vectors_lack_starts_from_its_spelling():
    vocabulary = Vocabulary(["acting", "terribly"], np.array([3, 1]), 4)
    rows = TokenRows.with_vectors(
        vocabulary, VECTORS, lambda words: np.array([word == "acting" for word in words], int), VectorSettings(), 0
    )
    np.testing.assert_allclose(rows.vectors[1:3], VECTORS[vocabulary.tokens])
    assert "The other 1 get a vector from their spelling" in rows.coverage
