import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from textmill.formats.vectors import WordVectors
from textmill.models.classifiers.networks.ngram_weights import weigh_ngrams
from textmill.models.classifiers.selection.calibration import Blend, accepting_threshold, best_thresholds
from textmill.models.classifiers.token_rows import Lexicon
from textmill.models.classifiers.training import rows as rows_module
from textmill.models.classifiers.training.rows import Rows
from textmill.transforms.vocabulary import FIRST_UNKNOWN, Vocabulary


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_blend_undoes_overconfidence_and_ignores_noise(multi_label):
    random = np.random.default_rng(0)
    honest, noise = random.normal(0, 2, (2, 5000, 3))
    if multi_label:
        truth = random.random(honest.shape) < special.expit(honest)
    else:
        truth = (honest + random.gumbel(size=honest.shape)).argmax(1)[:, None] == np.arange(3)
    blend = Blend.fit(np.stack([4 * honest, noise]), truth, multi_label)
    np.testing.assert_allclose(blend.weights, [0.25, 0], atol=0.03)


def test_a_few_rows_that_are_all_right_do_not_give_certainty():
    logits = np.array([[[1.0, -1], [-1, 1], [1, -1]]])
    assert 0.7 < Blend.fit(logits, logits[0] > 0, False).scores(logits).max() < 0.95


@given(st.lists(st.tuples(st.sampled_from([0.5, 0.6, 0.8, 0.9, 1.0]), st.booleans()), min_size=1), st.floats(0.1, 0.95))
def test_the_accepted_rows_reach_the_precision(rows, precision):
    confidence, right = map(np.array, zip(*rows, strict=True))
    threshold = accepting_threshold(confidence, right, precision)
    if threshold is None:
        assert all(right[confidence >= cut].sum() / ((confidence >= cut).sum() + 1) < precision for cut in confidence)
    else:
        assert right[confidence >= threshold].mean() >= precision


def test_each_label_gets_a_threshold_of_its_own():
    scores = np.linspace(0, 1, 2000)[:, None] * [1, 1]
    np.testing.assert_allclose(best_thresholds(scores, scores > [0.2, 0.7]), [0.2, 0.7], atol=0.02)


def test_vectors_line_up_with_the_vocabulary_and_extra_words_get_rows():
    ids = {"cat": 2, "dog": FIRST_UNKNOWN + 9, "a-b": 0, "eel": FIRST_UNKNOWN + 5}
    vectors = WordVectors(list(ids), np.arange(1, 9, dtype=np.float32).reshape(4, 2))
    vocabulary = Vocabulary(["the", "cat"], np.array([3, 1]), 4)
    lexicon = Lexicon.pretrained(vocabulary, vectors, lambda words: np.array([ids[w] for w in words]), 1, False, 0)
    found = lexicon.vectors[lexicon.rows(tf.constant([0, ids["cat"], ids["dog"], ids["eel"], 1], tf.int64))]
    assert found[:4].tolist() == [[0, 0], [1, 2], [3, 4], [0, 0]] and found[4].any()
    assert "1 of the 2 training words, which make 25.0%" in lexicon.coverage


@given(rows=st.lists(st.tuples(st.sets(st.integers(0, 9)), st.sampled_from("abc")), min_size=1), size=st.integers(1, 5))
def test_reading_in_pieces_changes_neither_the_rows_nor_the_ngram_weights(rows, size):
    table = pa.table(
        {
            "bag": pa.array([sorted(ids) for ids, _ in rows], pa.list_(pa.int32())),
            "labels": [[label] for _, label in rows],
            "weight": np.arange(1, len(rows) + 1, dtype=np.float32),
        }
    )
    pieces = Rows(lambda _: (table[at : at + 3] for at in range(0, len(table), 3)), "abc")
    whole = weigh_ngrams(pieces, "bag", "naive_bayes", 100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows_module, "POOL_BYTES", 0)
        parts = weigh_ngrams(pieces, "bag", "naive_bayes", 100)
        batches = list(pieces.batches(["bag"], size, True, np.random.default_rng(0)))
    np.testing.assert_allclose(parts.weights[parts.keys.argsort()], whole.weights[whole.keys.argsort()], atol=1e-3)
    seen = {
        int(number) - 1: (set(ids), "abc"[label])
        for batch in batches
        for number, ids, label in zip(
            batch["weight"], np.split(batch["bag"][0], batch["bag"][1][1:-1]), batch["labels"][0], strict=True
        )
    }
    assert seen == dict(enumerate(rows))
