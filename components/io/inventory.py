"""Telling whether an artifact still has all its files. TFX checks only that its folder exists."""

import hashlib
from pathlib import Path

from ...formats.storage import is_hidden

INVENTORY = "inventory"
"""The custom property in which an artifact keeps the result of `take_inventory`."""


def take_inventory(folder: Path) -> str:
    """A digest of the names and sizes of a folder's files, less those that a file manager leaves behind."""
    sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in folder.rglob("*") if file.is_file()}
    listing = sorted((name, size) for name, size in sizes.items() if not is_hidden(name))
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]
