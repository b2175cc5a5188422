"""Measures a version as a user would, and words sizes as `--max-size` reads them."""

import math
from pathlib import Path

FOLDER_BYTES = 4096
"""What `du -b` counts for a folder, on most file systems."""
METRICS_BYTES = 512
"""For the file of test scores that the Pusher adds."""


def published_size(export: Path) -> int:
    """The most bytes that an export takes once it is published."""
    sizes = [FOLDER_BYTES if path.is_dir() else path.stat().st_size for path in (export, *export.rglob("*"))]
    return sum(sizes) + METRICS_BYTES


def rounded_up(size: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(len(str(math.ceil(size))) - 2, 0)
    return math.ceil(size / unit) * unit


def in_words(size: int) -> str:
    """As in `980KB` or `4.25MB`."""
    unit, name = next((own for own in ((10**9, "GB"), (10**6, "MB"), (10**3, "KB")) if size >= own[0]), (1, "B"))
    value = size / unit
    return f"{round(value, 3 - len(str(int(value)))):g}{name}"
