"""An exported embeddings model, loaded for use from Python. It needs TensorFlow, but neither TFX nor Beam."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..config.errors import InputError
from ..formats.in_memory import Texts, as_texts
from ..formats.records.manifest import EmbeddingsManifest
from ..formats.vectors import WordVectors
from .export import LoadedExport, batch_pool, batches_of, in_utf8, read_manifest, streamed

if TYPE_CHECKING:
    import pyarrow as pa


class Embeddings:
    """An exported model from raw texts to vectors. `load` finds the one that a workspace serves."""

    def __init__(self, export: str | os.PathLike[str]) -> None:
        self._folder = Path(export)
        self.manifest = embeddings_manifest(self._folder)
        self._export = LoadedExport(self._folder)
        self._pool = batch_pool()

    @cached_property
    def vectors(self) -> WordVectors:
        """The vectors of its words."""
        return WordVectors.load(self._folder)

    def embed(self, texts: Texts) -> np.ndarray:
        """float32 [texts, dim]."""
        return np.concatenate(list(self._pool.map(self._embed_batch, batches_of(in_utf8(as_texts(texts))))))

    def embed_batches(self, batches: Iterable["pa.RecordBatch"]) -> Iterator[tuple["pa.RecordBatch", np.ndarray]]:
        """Stream rows that have a column `text`, and give each batch with its embeddings [rows, dim]."""
        return streamed(batches, self._embed_batch, np.concatenate, self._pool, self.manifest.settings.word2vec.dim)

    def _embed_batch(self, texts: Sequence[bytes]) -> np.ndarray:
        return self._export(texts)["embedding"].numpy()


def embeddings_manifest(export: Path) -> EmbeddingsManifest:
    """The manifest of an export that must be of word vectors."""
    if read_manifest(export).kind != "embeddings":
        raise InputError(f"{export} holds a classifier, not word vectors. Name a version that textmill embed made.")
    return EmbeddingsManifest.read(export)
