import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from textmill.components.gate.changes.difference import Difference
from textmill.components.gate.changes.ledger import distinct_texts, rename_labels

TEXTS = st.dictionaries(st.integers(0, 30), st.sampled_from(["a", "b", "a\nb"]), min_size=1)


def ledger(rows, digests=None):
    """From (family, labels) pairs. Hashes use all 64 bits."""
    families = np.array([2**64 - 1 - family for family, _ in rows], np.uint64)
    columns = {"family": families, "digest": families if digests is None else np.array(digests, np.uint64)}
    columns |= {"file": "data.csv", "line": range(len(rows))}
    return pd.DataFrame(columns | {"labels": pd.Categorical([labels for _, labels in rows]), "recent": False})


@given(old=TEXTS, new=TEXTS, copies=st.integers(1, 3))
def test_the_difference_counts_each_text_once(old, new, copies):
    found = Difference.between(ledger(list(old.items())), ledger(list(new.items()) * copies))
    assert (found.added, found.gone) == (len(new.keys() - old), len(old.keys() - new))
    assert len(found.relabelled) == sum(old[text] != new[text] for text in old.keys() & new)
    assert found.classes_gone["a"] == sum("a" in old[text] for text in old.keys() - new)


def test_copies_that_disagree_have_their_commonest_label():
    assert list(distinct_texts(ledger([(1, "a"), (1, "b"), (1, "b")]))["labels"]) == ["b"]


def test_a_text_is_the_same_if_either_hash_is():
    found = Difference.between(ledger([(1, "a"), (2, "a")], [7, 8]), ledger([(1, "a"), (3, "a")], [9, 8]))
    assert (found.added, found.gone, found.unchanged.total) == (0, 0, 2)


def test_a_merge_leaves_a_row_with_both_labels_only_one():
    assert list(
        rename_labels(pd.Series(["a\nb", "b", "a\nc"], dtype="category"), lambda label: label.replace("a", "b"))
    ) == ["b", "b", "b\nc"]
