import numpy as np
import pytest
import tensorflow as tf

from textmill.models.classifiers.selection.off_topic import Subspace, fit_levels, fit_signals
from textmill.transforms.tokenizer import FIRST_UNKNOWN


@pytest.mark.parametrize(("rows", "share"), [(100, 0.05), (1500, 0.05), (400, 0.2)])
def test_the_threshold_seldom_gives_up_more_than_the_share_and_not_far_less(rows, share):
    random = np.random.default_rng(0)
    given_up = np.array([fit_levels(random.random(rows), share).least for _ in range(500)])  # as fits are uniform
    assert np.mean(given_up > share) < 0.02 and given_up.mean() > share / 2 - 2 / rows


def test_texts_that_tie_with_the_threshold_fit():
    assert fit_levels(np.zeros(200, np.float32), 0.05).least < 0


def test_a_foreign_encoding_lies_far_from_the_subspace():
    random = np.random.default_rng(0)
    directions = random.normal(size=(6, 48))
    ordinary = (random.normal(size=(300, 6)) @ directions + random.normal(0, 0.2, (300, 48))).astype(np.float32)
    ordinary[:, 0] = 0  # some encoders have units that never vary
    subspace = Subspace.around(ordinary[:200])
    foreign = random.normal(0, 2.5, (100, 48)).astype(np.float32) * (np.arange(48) > 0)
    assert subspace.distances(ordinary[200:]).numpy().max() < subspace.distances(foreign).numpy().min()


def test_the_subspace_points_at_no_single_text():
    encodings = np.random.default_rng(0).normal(size=(200, 96))
    encodings[:40] = 30 * encodings[0]  # an unusual text, with many copies
    subspace = Subspace.around(encodings)
    standardized = (encodings - subspace.mean) / subspace.deviation
    units = standardized / np.linalg.norm(standardized, axis=1, keepdims=True)
    assert np.abs(units @ subspace.basis).max() < 0.7
    assert Subspace.around(np.repeat(encodings[40:60], 10, axis=0)) is None


def test_the_signals_are_the_best_labels_lead_and_the_share_of_known_words():
    words = tf.ragged.constant([[1, 2, FIRST_UNKNOWN, 3], [], [FIRST_UNKNOWN + 5]], tf.int64)
    logits = np.float32([[4, 1, 1], [7, 7, 7], [0, 3, 0]])
    np.testing.assert_allclose(fit_signals(logits, words, None, False, None), [[2, 0.75], [0, 0], [2, 0]])
    np.testing.assert_allclose(fit_signals(logits, words, None, True, None)[:, 0], [4, 7, 3])
