"""The parts that stored vectors are made of: lists of words, arrays, and rows of length 1."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .. import storage


def unit_length(matrix: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays."""
    lengths = np.sqrt(np.einsum("...i,...i", matrix, matrix))[..., None]
    return matrix / np.where(lengths > 0, lengths, 1)


def read_list(file: Path) -> list[str]:
    """A file's lines. Only a line feed ends one, as a word may hold any other character."""
    return file.read_bytes().decode().split("\n")[:-1]


def write_list(path: str, lines: Iterable[str]) -> None:
    """Write a file for `read_list`. The path may be a URL, as a Beam worker needs."""
    with storage.create_file(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


def write_array(path: str, array: np.ndarray) -> None:
    """Write NumPy's .npy format. The path may be a URL."""
    with storage.create_file(path) as file:
        np.save(file, array)
