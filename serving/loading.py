"""From a folder that a user names to the model in it, of whichever kind."""

import os
from pathlib import Path
from typing import Literal, overload

from ..formats.records.manifest import Kind
from .classifier import Classifier
from .embeddings import Embeddings
from .export import read_manifest
from .store import Store, find_export

MODELS: dict[Kind, type[Classifier] | type[Embeddings]] = {"classifier": Classifier, "embeddings": Embeddings}


@overload
def load(path: str | os.PathLike[str], model: Literal["classifier"]) -> Classifier: ...
@overload
def load(path: str | os.PathLike[str], model: Literal["embeddings"]) -> Embeddings: ...
@overload
def load(path: str | os.PathLike[str], model: None = None) -> Classifier | Embeddings: ...
def load(path: str | os.PathLike[str], model: Kind | None = None) -> Classifier | Embeddings:
    """The model in a version's folder, or the one that a workspace serves: by default its classifier, if it has one."""
    export, kind = find_model(Path(path), model)
    return MODELS[kind](export)


def find_model(path: Path, kind: Kind | None) -> tuple[Path, Kind]:
    """The export that `load` would take, and the kind of model that it is meant to be."""
    if kind not in (None, *MODELS):
        raise ValueError(f"The model is {' or '.join(MODELS)}, not {kind!r}.")
    serves_only_embeddings = Store(path, "embeddings").served() and not Store(path, "classifier").served()
    export = find_export(path, kind or ("embeddings" if serves_only_embeddings else "classifier"))
    return export, kind or read_manifest(export).kind
