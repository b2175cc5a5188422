"""Which files belong to a workspace, so that one inside a data folder is never read as data."""

import json
from pathlib import Path

MARKER = "workspace.json"
BEST_SETTINGS = "best-settings.yaml"
OUR_NAMES = (
    "serving",
    "records",
    "demo",
    "artifacts",
    "logs",
    "tensorboard",
    "metadata.sqlite",
    "report.html",
    BEST_SETTINGS,
    ".lock",
    ".lease",
)
"""All that textmill writes beside the marker. Any other file in the folder is the user's."""

LEDGER = "rows.parquet"
"""In a version's folder under `records`: the hashes and labels of all its rows."""
TEST_ROWS = "test_rows.parquet"
"""Beside that, a sample of the test rows: their ledger columns, their texts, and the version's answers to them."""
LEDGER_JOINER = "\n"
"""Between the labels of one row in those files. No label holds it."""


def belongs_to_workspace(path: Path) -> bool:
    """Whether this is one of the files or folders that textmill keeps at the top of a workspace."""
    # SQLite puts its journal beside the database, under a longer name.
    has_our_name = path.name in (MARKER, *OUR_NAMES) or path.name.startswith("metadata.sqlite")
    return has_our_name and _is_workspace(path.parent)


def _is_workspace(folder: Path) -> bool:
    try:
        return isinstance(json.loads((folder / MARKER).read_bytes())["format"], int)
    except (OSError, ValueError, KeyError, TypeError):  # no marker, or a file of the user's with its name
        return False
