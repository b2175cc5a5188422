"""Cuts an export's vocabulary short. The commonest words come first, so those that are left keep their ids."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow_transform as tft

from ....transforms.tokenizer import FIRST_UNKNOWN
from ..selection.off_topic import WORDS
from ..training.rows import LabelledRows


class WordFile:
    """The Transform's file of words. Even if no network reads them, they show drift and how well a text fits."""

    def __init__(self, transform_graph: str) -> None:
        file = tft.TFTransformOutput(transform_graph).vocabulary_file_by_name(WORDS)
        assert file, "every Transform graph has words"
        self._content = Path(file).read_bytes()
        self._line_ends = np.flatnonzero(np.frombuffer(self._content, np.uint8) == ord("\n")) + 1
        self.words = len(self._line_ends) - 1  # the first line is a header

    def size(self, words: int) -> int:
        """The bytes of a file with so many words."""
        return int(self._line_ends[words])

    def words_within(self, room: float) -> int:
        return max(int(self._line_ends.searchsorted(room, side="right")) - 1, 0)

    def write(self, export: Path, words: int) -> None:
        (export / "assets" / WORDS).write_bytes(self._content[: self.size(words)])

    def as_read_with(self, words: int, rows: LabelledRows) -> LabelledRows:
        """The rows as an export with only so many words reads their texts."""

        def read(columns: list[str]) -> Iterator[pa.Table]:
            for pool in rows.pools(columns):
                if WORDS in columns:
                    lists = pool[WORDS].combine_chunks()
                    ids = pc.list_flatten(lists).to_numpy().astype(np.int64)
                    ids = np.where((ids > words) & (ids < FIRST_UNKNOWN), FIRST_UNKNOWN, ids)
                    starts = np.append(0, pc.list_value_length(lists).to_numpy().cumsum())
                    pool = pool.drop_columns([WORDS]).append_column(WORDS, pa.LargeListArray.from_arrays(starts, ids))
                yield pool

        return LabelledRows(read, rows.labels)
