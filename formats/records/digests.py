"""Telling whether two exports are the same model."""

import hashlib
from pathlib import Path

GRAPH = "saved_model.pb"


def file_digest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_digest(export: Path) -> str:
    """Covers weights, vocabularies and the manifest, which names the code. The graph's own names vary between runs."""
    files = sorted(path for path in export.rglob("*") if path.name not in (GRAPH, "fingerprint.pb", "metrics.json"))
    return hashlib.sha256(repr([(str(p.relative_to(export)), file_digest(p)) for p in files]).encode()).hexdigest()
