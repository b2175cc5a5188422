"""Writes that appear whole or not at all, whenever the process or the machine stops."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a hidden file to write, which takes the place of `target` if the block ends without an error."""
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        yield draft
        move_into_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, target: Path) -> None:
    """Rename a finished file or folder, once all of it is on the disk."""
    for path in (*draft.rglob("*"), draft):
        _sync(path)
    draft.replace(target)
    _sync(target.parent)


def write_bytes(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode(errors="surrogateescape"))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
