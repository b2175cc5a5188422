"""Telling whether two exports are the same model."""

import hashlib
from pathlib import Path

GRAPH = "saved_model.pb"


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, or an empty string if there is none."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_digest(export: Path) -> str:
    """A digest that two exports share if they are the same model.

    It covers the weights, the vocabularies and the manifest, which names the code. It leaves out the graph, whose
    node names vary between runs.
    """
    files = sorted(path for path in export.rglob("*") if path.name not in (GRAPH, "fingerprint.pb", "metrics.json"))
    return hashlib.sha256(repr([(str(p.relative_to(export)), file_digest(p)) for p in files]).encode()).hexdigest()
