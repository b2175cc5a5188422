"""Vectors' numbers to and from text. Arrow converts whole batches, several times faster than Python or NumPy."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...config.processes.hardware import usable_cpus

TEXT_FILE = "vectors.txt"
BATCH_NUMBERS = 1 << 19


def write_text(words: Sequence[str], matrix: np.ndarray, path: Path) -> None:
    """Write word2vec's text format, with the shortest digits that give each number back exactly."""
    count, dim = matrix.shape
    batch_words = max(1, BATCH_NUMBERS // dim)

    def lines_from(start: int) -> bytes:
        numbers = pa.array(matrix[start : start + batch_words].ravel()).cast(pa.string())
        row_starts = np.arange(0, len(numbers) + 1, dim)
        rows = pc.binary_join(pa.ListArray.from_arrays(row_starts, numbers), " ").to_pylist()
        return "".join(
            f"{word} {row}\n" for word, row in zip(words[start : start + batch_words], rows, strict=True)
        ).encode()

    with path.open("wb") as file, ThreadPoolExecutor(usable_cpus()) as pool:  # Arrow releases the interpreter's lock
        file.write(b"%d %d\n" % (count, dim))
        file.writelines(pool.map(lines_from, range(0, count, batch_words)))


def parse_numbers(rows: Sequence[bytes], dim: int) -> np.ndarray:
    """Parse rows of `dim` numbers, one space apart, into float32 [rows, dim]. Anything else raises ValueError."""
    fields = pc.split_pattern(pa.array(rows, pa.binary()), " ").flatten()
    return fields.view(pa.string()).cast(pa.float32()).to_numpy().reshape(len(rows), dim)
