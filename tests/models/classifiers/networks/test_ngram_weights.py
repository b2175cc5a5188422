import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.models.classifiers.networks.parts.ngram_weights import weigh_ngrams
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
            found = weigh_ngrams(pieces, "bag", "naive_bayes", 100)
        assert sorted(found.hashes) == np.flatnonzero(counts.any(1)).tolist()
        np.testing.assert_allclose(found.weights**2, expected[found.hashes], atol=1e-5)
