import numpy as np

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.selection import auto


def test_more_text_means_fewer_and_cheaper_networks():
    def tried(has_vectors, tokens):
        return list(auto.candidates(ClassifierSettings(), has_vectors, tokens))

    assert tried(False, 200_000) == ["ngram", "ngram-tfidf", "cnn"]
    assert tried(False, 5_000_000) == ["ngram"]
    assert tried(True, 200_000) == ["ngram", "cnn", "bilstm"]
    assert tried(True, 5_000_000) == ["ngram", "cnn"]


def test_a_setting_of_the_user_reaches_every_network():
    tried = auto.candidates(ClassifierSettings(epochs=2), True, 1000)
    assert {own.epochs for own in tried.values()} == {2}


def test_networks_on_poor_vectors_do_not_spoil_the_blend():
    assert auto.close_to_the_best([1.0, 0.889, 0.704]) == [0]
    assert auto.close_to_the_best([0.91, 0.88, 0.7]) == [0, 1]


def test_a_network_is_kept_only_if_it_adds_something():
    random = np.random.default_rng(0)
    truth = np.eye(2, dtype=bool)[random.integers(2, size=3000)]
    first, second, noise = random.normal(size=(3, 3000, 2))
    assert auto.improving_the_blend(np.stack([noise, truth + first, truth + second]), truth, False) == [1, 2]


def test_the_size_of_the_data_is_that_of_the_ids_which_networks_read(few_rows):
    assert auto.tokens_to_read(few_rows) == 20
