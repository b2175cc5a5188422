"""Which n-grams to keep and how much each counts, in memory that does not grow with the data."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ...outcomes import label_matrix
from ..training.rows import Rows

SMOOTHING = 1.0
"""Imagined texts that hold each n-gram, spread over the classes as the real texts are."""


@dataclass(frozen=True)
class Bag:
    keys: np.ndarray
    """The hashes of the commonest n-grams of one kind."""
    weights: np.ndarray
    recurring: float
    """Good and Turing's estimate of the share of a new text's n-grams that training has seen."""


def weigh_ngrams(rows: Rows, feature: str, weighting: str, limit: int) -> Bag:
    keys, texts = np.zeros(0, np.int32), np.zeros(0)
    by_class, total = sparse.csr_array((0, len(rows.labels)), dtype=np.float32), 0
    for pool in rows.pools([feature]):
        pool = pool.filter(pc.field("weight") > 0)
        total += len(pool)
        # The old keys go first, so that they keep their places.
        coded = pc.dictionary_encode(pa.concat_arrays([pa.array(keys), *pc.list_flatten(pool[feature]).chunks]))
        places, keys = coded.indices[len(keys) :].to_numpy(), coded.dictionary.to_numpy()
        offsets = np.append(0, pc.list_value_length(pool[feature]).to_numpy().cumsum()).astype(np.int32)
        holds = sparse.csc_array((np.ones(len(places), np.float32), places, offsets), (len(keys), len(pool)))
        by_class.resize((len(keys), len(rows.labels)))
        by_class = (by_class + holds @ label_matrix(pool["labels"], rows.labels)).tocsr()
        texts = np.pad(texts, (0, len(keys) - len(texts))) + np.bincount(places, minlength=len(keys))
        if len(keys) > 3 * limit:
            keys, texts, by_class = _commonest(keys, texts, by_class, 2 * limit)
    recurring = texts[texts > 1].sum() / max(texts.sum(), 1)
    keys, texts, by_class = _commonest(keys, texts, by_class, limit)
    weights = np.log((1 + total) / (1 + texts)) + 1 if weighting == "tfidf" else _unevenness(by_class)
    return Bag(keys, weights, recurring)


def _commonest(
    keys: np.ndarray, texts: np.ndarray, by_class: sparse.csr_array, count: int
) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    kept = np.argsort(-texts, kind="stable")[:count]
    return keys[kept], texts[kept], by_class[kept]


def _unevenness(by_class: sparse.csr_array) -> np.ndarray:
    """The root of the divergence of an n-gram's classes from everyone's.

    For two classes it follows the naive Bayes log-count ratio of Wang and Manning (2012), and it extends to any number.
    """
    prior = (by_class.sum(0) + 1e-9) / max(by_class.sum(), 1)
    total = by_class.sum(1) + SMOOTHING
    row = np.repeat(np.arange(len(total)), np.diff(by_class.indptr))
    own_prior = prior[by_class.indices]
    share = (by_class.data + SMOOTHING * own_prior) / total[row]
    seen = np.bincount(row, share * np.log(share / own_prior), len(total))
    unseen = (1 - np.bincount(row, own_prior, len(total))) * SMOOTHING / total * np.log(SMOOTHING / total)
    return np.sqrt(np.maximum(seen + unseen, 0))
