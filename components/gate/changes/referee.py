"""A small, quick classifier that gives a second opinion where the test rows are too few to give one.

It answers with the class whose mean TF-IDF vector of character n-grams is nearest. That needs no tuning, reads any
script, and cannot learn single rows by heart.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from ....models.outcomes import Outcomes, label_matrix
from ..labelled_data import LabelledData
from . import ledger
from .difference import Sample

MOST_ROWS, MOST_DISPUTED_ROWS, CHARACTERS_OF_A_TEXT = 4000, 1000, 500
FOLDS = 10


def prefers_new_labels(data: LabelledData, unchanged: Sample, relabelled: Sample) -> bool:
    """Whether the relabelled rows look corrected: going by the other rows, their new labels fit more often."""
    if unchanged.total < relabelled.total or relabelled.rows.empty:
        return False
    settled, disputed = unchanged.rows[:MOST_ROWS], relabelled.rows[:MOST_DISPUTED_ROWS]
    features = _features(data.texts([*settled["row"], *disputed["row"]]))
    labels = sorted(ledger.class_counts(settled["labels"]))
    top = _nearest_class(features[: len(settled)], _marks(settled["labels"], labels), features[len(settled) :])
    old_fit, new_fit = (
        _marks(disputed[column], labels)[np.arange(len(disputed)), top].sum() for column in ("old_labels", "labels")
    )
    return bool(new_fit > old_fit)


def cross_validate(data: LabelledData) -> Outcomes:
    """The referee's answer to each distinct text, each given without having seen that text."""
    rows = ledger.distinct_texts(next(part for part in data.ledger.parts() if len(part)))[:MOST_ROWS]
    labels = sorted(ledger.class_counts(rows["labels"]))
    features, truth = _features(data.texts(rows["row"])), _marks(rows["labels"], labels)
    folds, top = np.arange(len(rows)) % FOLDS, np.zeros(len(rows), int)
    for fold in np.unique(folds):
        held_out, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        top[held_out] = _nearest_class(features[others], truth[others], features[held_out])
    chosen = sparse.eye_array(len(labels), dtype=np.int8, format="csr")[top]
    return Outcomes(labels, truth, chosen, top, np.ones(len(rows)), np.ones(len(rows), bool))


def _features(texts: Sequence[str]) -> sparse.csr_array:
    """[texts, n-grams]."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, dtype=np.float32)
    return sparse.csr_array(vectorizer.fit_transform(text.strip()[:CHARACTERS_OF_A_TEXT] or "-" for text in texts))


def _marks(cells: pd.Series, labels: Sequence[str]) -> sparse.csr_array:
    return label_matrix(ledger.label_lists(cells), labels)


def _nearest_class(known: sparse.csr_array, truth: sparse.csr_array, asked: sparse.csr_array) -> np.ndarray:
    """[asked rows]: the nearest class, given the features [rows, n-grams] and labels [rows, labels] of known rows."""
    centres = normalize(truth.T @ known)  # [labels, n-grams]
    return (asked @ centres.T).toarray().argmax(1)
