"""Writes that survive a crash whole or not at all."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(draft: Path, target: Path) -> None:
    """Rename a finished file or folder, once all of it is on the disk."""
    for path in (*draft.rglob("*"), draft):
        sync(path)
    draft.replace(target)
    sync(target.parent)


def write_bytes(target: Path, content: bytes) -> None:
    draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
    try:
        draft.write_bytes(content)
        move_into_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode(errors="surrogateescape"))
