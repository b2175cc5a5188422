"""A corpus's ids in one flat file, read a span at a time in any order, so that memory does not follow its size."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

END = -1
"""Follows each document. As an index it names the spare last row of every table that has a row for each word."""
SPAN = 2048
"""Ids in a span, the unit in which the corpus is shuffled and held out."""
SPAN_BYTES = SPAN * np.dtype(np.int32).itemsize
MOST_HELD_OUT = 32
SPANS_FOR_EACH_HELD_OUT = 200


def write_corpus(path: Path, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> int:
    """Store batches of ids and document lengths. Returns how many words have a next word in their document."""
    pairs = 0
    with path.open("wb") as file:
        for ids, lengths in batches:
            ends = np.cumsum(lengths[lengths > 0])
            file.write(np.insert(ids.astype(np.int32, copy=False), ends, END).data)
            pairs += len(ids) - len(ends)
    return pairs


class Corpus:
    def __init__(self, path: Path, counts: np.ndarray) -> None:
        self.path, self.counts = path, counts
        spans = np.arange(-(-path.stat().st_size // SPAN_BYTES))
        self.held_out = self._choose_held_out(len(spans))
        self.training = np.delete(spans, self.held_out)

    def read(self, spans: Sequence[int] | np.ndarray) -> np.ndarray:
        """The spans' ids in a row. Each span ends as a document does, as the next one is from elsewhere."""
        end = np.int32(END).tobytes()
        with self.path.open("rb", buffering=0) as file:
            parts = [os.pread(file.fileno(), SPAN_BYTES, int(span) * SPAN_BYTES) for span in spans]
        return np.frombuffer(end.join([*parts, b""]), np.int32)

    def _choose_held_out(self, spans: int) -> list[int]:
        """The same spans under every seed, and never so many of a word's uses that its vector would go untrained."""
        wanted = min(MOST_HELD_OUT, spans // SPANS_FOR_EACH_HELD_OUT)
        spare = self.counts // 2
        chosen: list[int] = []
        for span in np.random.default_rng(0).choice(spans, 8 * wanted, replace=False):
            ids = self.read([span])
            words, uses = np.unique(ids[ids != END], return_counts=True)
            if len(chosen) < wanted and (uses <= spare[words]).all():
                spare[words] -= uses
                chosen.append(int(span))
        return chosen
