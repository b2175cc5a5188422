"""`ngram` where a parameter for every n-gram and label would not fit."""

import random

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.models.classifiers.networks.parts import ngram_weights
from textmill.models.classifiers.networks.parts.ngram_network import BIAS_SCALE, NgramNetwork
from textmill.models.classifiers.networks.parts.ngram_weights import NgramWeights
from textmill.serving import load

LABELS = 4
VOTES = st.lists(st.sets(st.integers(0, LABELS - 1)), min_size=1, max_size=5)


@settings(max_examples=15)
@given(full_rows=st.integers(0, 3), votes=VOTES, texts=st.lists(st.sets(st.integers(0, 9)), min_size=1, max_size=4))
def test_votes_give_the_logits_of_a_whole_matrix_that_is_zero_elsewhere(full_rows, votes, texts):
    chance, count = np.random.default_rng(0), full_rows + len(votes)
    weights, paces = np.float32(chance.uniform(1, 2, (2, count)))
    labels = np.array([label for own in votes for label in own], int)
    kept = NgramWeights(
        np.arange(count), weights, paces, np.array(1.0), np.array([len(own) for own in votes]), labels, weights
    )
    network = NgramNetwork({"bag": kept}, LABELS, dropout=0.3)
    for variable in network.model.weights:
        variable.assign(chance.normal(size=variable.shape))

    matrix = np.zeros((count, LABELS))
    matrix[:full_rows] = network.tables[0].numpy()[1:]
    matrix[full_rows + np.repeat(np.arange(len(votes)), kept.vote_counts), labels] = network.tables[1].numpy()[:-1, 0]
    bags = np.array([[ngram in text for ngram in range(count)] for text in texts]) * weights
    bags /= np.maximum(np.linalg.norm(bags, axis=1, keepdims=True), 1e-9)
    expected = (bags * np.sqrt(paces)) @ matrix + network.model.bias.numpy() * BIAS_SCALE
    found = network.predict({"bag": tf.ragged.constant([list(text) for text in texts], tf.int64, ragged_rank=1)})
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_each_of_many_classes_is_known_by_its_own_word_and_the_run_says_what_it_left_out(
    train_here, write_table, tmp_path, monkeypatch
):
    monkeypatch.setattr(ngram_weights, "MOST_IN_FULL_ROWS", 3000)  # ten n-grams of each kind
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfgkmpvz", k=6)) for _ in range(350)]
    own, filler = words[:300], words[300:]
    rows = [(" ".join([*chance.sample(filler, 3), word]), word) for word in own for _ in range(6)]
    options = {"classifier": {"max_ngrams": 5000, "refit": False}}
    result = train_here(write_table(tmp_path / "data.csv", rows), tmp_path / "out", options, model="ngram")
    assert result.metrics["accuracy"] >= 0.98
    notes = "\n".join(result.notes)
    assert "ngram kept the 5,000 commonest character n-grams (classifier.max_ngrams), which make up" in notes
    assert "labels on its 20 most informative n-grams. The other" in notes

    classifier, texts = load(tmp_path / "out"), ["", "??", own[7], f"{filler[0]} {own[9]}"]
    together = classifier.answer(texts).scores
    np.testing.assert_allclose(together, np.concatenate([classifier.answer([one]).scores for one in texts]), atol=1e-5)
    assert [answer["label"] for answer in classifier.predict(texts[2:])] == [own[7], own[9]]
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-4)
