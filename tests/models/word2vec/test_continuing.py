import dataclasses

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from textmill.formats.vectors import WordVectors
from textmill.formats.vectors.pooling import Weighting
from textmill.formats.vectors.space import VectorSpace
from textmill.models.word2vec.continuing import carried_weighting, combine

counts_by_word = st.dictionaries(st.sampled_from("abcdef"), st.integers(1, 1000), min_size=2)


def space(counts, seed):
    matrix, contexts = np.random.default_rng(seed).normal(size=(2, len(counts), 4)).astype(np.float32)
    vectors, uses = WordVectors(list(counts), matrix), np.array(list(counts.values()))
    return VectorSpace(vectors, uses, contexts, Weighting.fit(vectors.unit, uses), [])


@given(counts_by_word, counts_by_word)
def test_each_word_moves_by_the_new_texts_share_of_its_uses(old_counts, new_counts):
    old, new = space(old_counts, 0), space(new_counts, 1)
    both = combine(old, new)
    assert set(both.vectors) == {*old_counts, *new_counts}
    assert both.counts.tolist() == sorted(both.counts, reverse=True)
    for word, count in zip(both.vectors, both.counts, strict=True):
        parts = [uses[word] * one.vectors[word] for one, uses in ((old, old_counts), (new, new_counts)) if word in uses]
        np.testing.assert_allclose(both.vectors[word], sum(parts) / count, atol=1e-5)


def test_much_text_on_another_subject_leaves_the_embeddings_of_the_old_words_alone():
    old = space({"a": 50, "b": 5, "c": 1}, 0)
    both = combine(old, space({"x": 9000, "y": 9000}, 1))
    both = dataclasses.replace(both, weighting=carried_weighting(old, both.vectors, both.counts))
    np.testing.assert_allclose(both.text_terms(["a", "b", "c"], [])[0], old.text_terms(["a", "b", "c"], [])[0])


def test_a_phrase_without_a_vector_counts_as_its_two_words():
    terms, sizes = space({"a": 5, "b": 5, "c": 1}, 0).text_terms(["a", "b", "a_b", "z"], [("a", "b")])
    np.testing.assert_allclose(terms[2:], [terms[0] + terms[1], np.zeros(4)])
    assert sizes.tolist() == [1, 1, 2, 0]


def test_a_version_of_the_last_release_is_continued_from_the_counts_in_its_graph(tmp_path):
    space({"a": 7, "b": 3}, 0).vectors.save(tmp_path / "assets.extra")
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/word").write_text("<all>\t12\na\t7\nb\t3\n")
    released, new = VectorSpace.load(tmp_path), space({"a": 1, "c": 1}, 1)
    both = combine(released, new)
    assert (released.weighting, both.counts.tolist()) == (None, [8, 3, 1])
    np.testing.assert_array_equal(both.contexts, [new.contexts[0], np.zeros(4), new.contexts[1]])
