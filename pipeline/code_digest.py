"""A digest of the code that a step runs. TFX's cache sees only its import path."""

import ast
import functools
import hashlib
import importlib.metadata
from pathlib import Path

LIBRARIES = ("keras", "sentencepiece", "tensorflow", "tensorflow-transform")
ROOT = Path(__file__).parent.parent


def code_digest(*modules: str, also: Path | None = None) -> str:
    """Covers modules such as `components.transform`, all of ours that they import, and the libraries' versions."""
    files: set[Path] = set()
    waiting = [ROOT.joinpath(*module.split(".")).with_suffix(".py") for module in modules] + ([also] if also else [])
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _relative_imports(file)
    contents = sorted(file.read_bytes() for file in files)
    return hashlib.sha256(b"\0".join([*contents, _library_versions()])).hexdigest()[:32]


@functools.cache
def _library_versions() -> bytes:
    return " ".join(map(importlib.metadata.version, LIBRARIES)).encode()


@functools.cache
def _relative_imports(file: Path) -> list[Path]:
    stems = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            stems += [base, *(base / alias.name for alias in node.names)]
    return [path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file()]
