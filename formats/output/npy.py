"""Writes a stream of vectors as one of NumPy's .npy files."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa


def write_npy(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Write the tables' last column, of lists with one length, as float32 [rows, length]. The file must be seekable."""

    def write_header(rows: int) -> None:
        """NumPy pads a header, so that any number of rows fits in the same place."""
        shape = (rows, schema.types[-1].list_size)
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})

    write_header(rows := 0)
    for table in tables:
        for lists in table.columns[-1].chunks:
            file.write(lists.flatten().to_numpy().astype("<f4", copy=False).tobytes())
        rows += len(table)
    file.seek(0)
    write_header(rows)
