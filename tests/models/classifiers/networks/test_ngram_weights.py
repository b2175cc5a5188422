import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.models.classifiers.networks.parts import ngram_weights
from textmill.models.classifiers.networks.parts.ngram_weights import count_ngrams, weigh_ngrams
from textmill.models.classifiers.training import rows as rows_module
from textmill.models.classifiers.training.rows import LabelledRows


@given(st.lists(st.tuples(st.sets(st.integers(0, 9)), st.sampled_from("abc")), min_size=1))
def test_an_ngram_weighs_the_root_of_its_divergence_however_the_rows_are_read(rows):
    table = pa.table(
        {
            "bag": pa.array([sorted(ids) for ids, _ in rows], pa.list_(pa.int32())),
            "labels": [[label] for _, label in rows],
            "weight": np.ones(len(rows), np.float32),
        }
    )
    counts = np.array([[sum(n in ids and label == c for ids, label in rows) for c in "abc"] for n in range(10)])
    prior = (counts.sum(0) + 1e-9) / max(counts.sum(), 1)
    shares = (counts + prior) / (counts.sum(1, keepdims=True) + 1)
    expected = (shares * np.log(shares / prior)).sum(1)

    pieces = LabelledRows(lambda _: (table[at : at + 3] for at in range(0, len(table), 3)), "abc")
    for pool_bytes in (0, 1 << 20):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rows_module, "POOL_BYTES", pool_bytes)
            found = weigh_ngrams(count_ngrams(pieces, "bag", 100), "naive_bayes", 100, 3, 32, 1)
        assert sorted(found.hashes) == np.flatnonzero(counts.any(1)).tolist()
        np.testing.assert_allclose(found.weights**2, expected[found.hashes], atol=1e-5)


def weights_of(rows, limit=10_000, batch_size=32, growth=1):
    counts = count_ngrams(rows, "word_ngrams", limit)
    return weigh_ngrams(counts, "naive_bayes", limit, len(rows.labels), batch_size, growth)


def test_a_very_long_text_does_not_make_common_ngrams_seem_telling(rows_of):
    ids, labels = [[0, 1], [0, 2]] * 5000, "ab" * 5000
    found = weights_of(rows_of([*ids, list(range(3, 90_000))], labels + "a"))
    weight_of = dict(zip(found.hashes, found.weights, strict=True))
    assert weight_of[0] < 0.05 and weight_of[1] > 0.75


def test_only_rare_ngrams_take_longer_steps_in_a_grown_batch(rows_of):
    rows = rows_of([[0]] * 999 + [[0, 1]], "ab" * 500)
    assert weights_of(rows, batch_size=256, growth=8).paces.tolist() == [1, 8]
    assert weights_of(rows).paces.tolist() == [1, 1]


def test_counting_stays_within_its_limits_and_keeps_what_tells_the_labels_apart(rows_of, monkeypatch):
    chance = np.random.default_rng(0)
    ids = [[row % 10, 10 + chance.integers(5), 100 + row] for row in range(600)]
    table = next(rows_of(ids, [str(row % 10) for row in range(600)]).pools(["word_ngrams"]))
    pieces = LabelledRows(lambda _: (table[at : at + 50] for at in range(0, 600, 50)), "0123456789")
    monkeypatch.setattr(rows_module, "POOL_BYTES", 0)
    monkeypatch.setattr(ngram_weights, "MOST_COUNTED_CELLS", 30)
    counts = count_ngrams(pieces, "word_ngrams", limit=20)
    assert len(counts.hashes) <= 40 and counts.cells.nnz <= 30
    found = weigh_ngrams(counts, "naive_bayes", 15, 10, 32, 1)
    weights = found.weights[np.argsort(found.hashes)]
    assert sorted(found.hashes) == list(range(15)) and weights[:10].min() > 1.4 and weights[10:].max() < 0.4
