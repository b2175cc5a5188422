"""A corpus's ids in one flat file, read a span at a time in any order, so that memory does not follow its size."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

END = -1
"""The id that follows each document. As an index, it names the spare last row that every per-word table has."""
SPAN = 2048
"""Ids in a span, the unit in which the corpus is shuffled and held out."""
SPAN_BYTES = SPAN * np.dtype(np.int32).itemsize
MAX_HELD_OUT_SPANS = 32
SPANS_FOR_EACH_HELD_OUT = 200
CANDIDATES_FOR_EACH_HELD_OUT = 8


def write_corpus(path: Path, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> int:
    """Store a corpus, given in batches of concatenated ids [words] and their documents' lengths [documents].

    Returns how many words have a next word in their document. With none, there is nothing to learn.
    """
    adjacent_pairs = 0
    with path.open("wb") as file:
        for ids, lengths in batches:
            document_ends = np.cumsum(lengths[lengths > 0])
            file.write(np.insert(ids.astype(np.int32, copy=False), document_ends, END).data)
            adjacent_pairs += len(ids) - len(document_ends)
    return adjacent_pairs


class EncodedCorpus:
    """A file from `write_corpus`, with its spans divided into those to train on and a few to hold out."""

    def __init__(self, path: Path, counts: np.ndarray) -> None:
        """`counts` [vocabulary] says how often each id occurs."""
        self.path, self.counts = path, counts
        span_count = math.ceil(path.stat().st_size / SPAN_BYTES)
        self.held_out_spans = self._choose_held_out(span_count)
        self.training_spans = np.delete(np.arange(span_count), self.held_out_spans)
        self.trained_share = len(self.training_spans) / span_count

    def read(self, spans: Sequence[int] | np.ndarray) -> np.ndarray:
        """The ids of these spans, concatenated. END follows each span, as the next one is from elsewhere."""
        end = np.int32(END).tobytes()
        with self.path.open("rb", buffering=0) as file:
            parts = [os.pread(file.fileno(), SPAN_BYTES, int(span) * SPAN_BYTES) for span in spans]
        return np.frombuffer(end.join([*parts, b""]), np.int32)

    def _choose_held_out(self, span_count: int) -> list[int]:
        """Pick spans to hold out: the same under every seed, and never with over half of any word's uses."""
        wanted = min(MAX_HELD_OUT_SPANS, span_count // SPANS_FOR_EACH_HELD_OUT)
        candidates = np.random.default_rng(0).choice(span_count, CANDIDATES_FOR_EACH_HELD_OUT * wanted, replace=False)
        spare_uses = self.counts // 2
        chosen: list[int] = []
        for span in candidates:
            ids = self.read([span])
            words, uses = np.unique(ids[ids != END], return_counts=True)
            if len(chosen) < wanted and (uses <= spare_uses[words]).all():
                spare_uses[words] -= uses
                chosen.append(int(span))
        return chosen
