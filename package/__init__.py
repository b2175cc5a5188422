"""textmill turns text files into served models. This folder installs as `textmill`, and the others inside it.

The main names are imported on first use, so that `import textmill` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .formats.vectors import WordVectors
    from .pipeline import InputError, PipelineError, Result, TextClassifier, embed, train
    from .serving import Classifier, Embeddings, load

__version__ = "0.2.0.dev0"
__all__ = [
    "Classifier",
    "Embeddings",
    "InputError",
    "PipelineError",
    "Result",
    "TextClassifier",
    "WordVectors",
    "embed",
    "load",
    "train",
]
_HOMES = {"Classifier": "serving", "Embeddings": "serving", "load": "serving", "WordVectors": "formats.vectors"}
"""The modules of those names that are not in `pipeline`."""


def __getattr__(name: str) -> Any:
    if name in ("pipeline", "serving"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'pipeline')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
