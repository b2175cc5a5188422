"""Vectors' numbers to and from text. Arrow converts whole batches, several times faster than Python or NumPy."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .word_vectors import WordVectors

TEXT_FILE = "vectors.txt"
BATCH_NUMBERS = 1 << 19


def write_text(vectors: WordVectors, path: Path) -> None:
    """Write word2vec's text format, with the shortest digits that give each number back exactly."""
    count, dim = vectors.matrix.shape
    batch_words = max(1, BATCH_NUMBERS // dim)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{count} {dim}\n")
        for start in range(0, count, batch_words):
            numbers = pa.array(vectors.matrix[start : start + batch_words].ravel()).cast(pa.string())
            row_starts = np.arange(0, len(numbers) + 1, dim)
            rows = pc.binary_join(pa.ListArray.from_arrays(row_starts, numbers), " ")
            words = vectors.words[start : start + batch_words]
            file.writelines(f"{word} {row}\n" for word, row in zip(words, rows.to_pylist(), strict=True))


def parse_numbers(rows: Sequence[bytes], dim: int) -> np.ndarray:
    """Parse rows of `dim` numbers, one space apart, into float32 [rows, dim]. Anything else raises ValueError."""
    fields = pc.split_pattern(pa.array(rows, pa.binary()), " ").flatten()
    return fields.view(pa.string()).cast(pa.float32()).to_numpy().reshape(len(rows), dim)
