"""How many texts of each class hold each n-gram, in memory that grows with neither the rows nor the classes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from .....transforms.text_batch import longest_usual

LEAST_LONG_BAG = 1000
"""A text with no more n-grams than this always counts in full."""


class NgramCounts:
    """The counts for one kind of n-gram. A cell is a pair of an n-gram and a label that have occurred together."""

    def __init__(self, labels: int) -> None:
        self.hashes = np.zeros(0, np.int32)
        self.texts = np.zeros(0)
        """[n-grams]: how many texts hold each."""
        self.totals = np.zeros(0)
        """[n-grams]: the sum of each one's cells, including any that have been dropped."""
        self.cells = sparse.csr_array((0, labels), dtype=np.float32)
        """[n-grams, labels]."""
        self.label_totals = np.zeros(labels)
        self.all_texts = self.all_uses = 0
        """The texts that have been counted, and their n-grams."""

    def add(self, ngrams: pa.ChunkedArray, targets: sparse.csr_array) -> None:
        """Count more texts, from a list of distinct hashes for each and their targets [texts, labels]."""
        lengths = pc.list_value_length(ngrams).to_numpy()
        # A very long text counts as part of one. Else its class would seem to be the usual home of every n-gram.
        usual_length = longest_usual(lengths, LEAST_LONG_BAG)
        shares = (usual_length / np.maximum(lengths, usual_length)).astype(np.float32)
        targets = sparse.csr_array(targets * shares[:, None])
        self.label_totals += lengths @ targets
        self.all_texts += len(lengths)
        self.all_uses += int(lengths.sum())

        text_of_use = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        hashes, occurs_in = _grouped(pc.list_flatten(ngrams).to_numpy(), text_of_use, len(lengths))
        cells = occurs_in @ targets

        both = np.concatenate([self.hashes, hashes])
        self.hashes, merges = _grouped(both, np.arange(len(both), dtype=np.int32), len(both))
        self.texts = merges @ np.concatenate([self.texts, np.diff(occurs_in.indptr)])
        self.totals = merges @ np.concatenate([self.totals, cells.sum(axis=1)])
        self.cells = merges @ sparse.vstack([self.cells, cells], format="csr")

    @property
    def prior(self) -> np.ndarray:
        """[labels]: each one's share of all the uses of n-grams."""
        return (self.label_totals + 1e-9) / max(self.label_totals.sum(), 1)

    @property
    def ngram_of_cell(self) -> np.ndarray:
        """[cells]."""
        return np.repeat(np.arange(len(self.hashes), dtype=np.int32), np.diff(self.cells.indptr))

    def cell_shares(self) -> np.ndarray:
        """[cells]: the label's share of the n-gram's texts."""
        return self.cells.data / np.maximum(self.totals, 1e-9).astype(np.float32)[self.ngram_of_cell]

    def cell_lifts(self) -> np.ndarray:
        """[cells]: the log of how much likelier the n-gram makes the label."""
        return np.log(self.cell_shares() / self.prior.astype(np.float32)[self.cells.indices] + 1e-9)

    def share_of_uses(self, count: int) -> float:
        """How much of all that has been counted the `count` commonest n-grams make up."""
        return np.partition(self.texts, -count)[-count:].sum() / self.all_uses

    def take(self, places: np.ndarray) -> None:
        """Keep only these n-grams, in this order."""
        self.hashes, self.texts, self.totals = self.hashes[places], self.texts[places], self.totals[places]
        self.cells = self.cells[places]

    def keep_commonest(self, count: int) -> None:
        self.take(np.argsort(-self.texts, kind="stable")[:count])

    def keep_most_telling_cells(self, count: int) -> None:
        """Keep the cells that add most to the mutual information of n-grams and labels."""
        if (excess := self.cells.nnz - count) > 0:
            information = self.cells.data * self.cell_lifts()
            self.cells.data[np.argpartition(information, excess - 1)[:excess]] = 0
            self.cells.eliminate_zeros()


def _grouped(hashes: np.ndarray, owners: np.ndarray, owner_count: int) -> tuple[np.ndarray, sparse.csr_array]:
    """From pairs of a hash and an owner, the distinct hashes and a matrix [distinct, owners] with a 1 for each pair.

    Sorting is several times faster here than a hash table, which would not fit in the cache.
    """
    pairs = hashes.astype(np.int64)
    pairs <<= 32
    pairs |= owners
    pairs.sort()
    owners = pairs.astype(np.int32)  # the low half
    pairs >>= 32
    is_start = np.ones(len(pairs) + 1, bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_start[1:-1])
    starts = np.flatnonzero(is_start).astype(np.int32)
    distinct = pairs[starts[:-1]].astype(np.int32)
    return distinct, sparse.csr_array((np.ones(len(owners), np.float32), owners, starts), (len(distinct), owner_count))
