"""What a training is asked to do and what it leaves behind, as files in one folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from ...config.sections.word2vec import Word2VecSettings


class TrainingProgress(BaseModel):
    """How far a training has come. The export's manifest holds the last of these."""

    chunks: int = 0
    seconds: float = 0
    epochs: int = 0
    words_per_second: float = 0
    """Corpus words times epochs, over the training time."""
    devices: str = ""
    held_out_loss: float | None = None
    history: list[dict[str, float]] = []


class TrainingRequest(BaseModel):
    settings: Word2VecSettings
    seed: int = 0
    cpu_devices: int = 1
    corpus_words: int
    """With those too rare to have an id."""
    folder: Path
    tensorboard: Path

    @property
    def corpus_file(self) -> Path:
        return self.folder / "ids.int32"

    @property
    def counts_file(self) -> Path:
        return self.folder / "counts.npy"

    @property
    def checkpoint_file(self) -> Path:
        return self.folder / "checkpoint.npz"

    def write_checkpoint(self, facts: TrainingProgress, tables: Sequence[ArrayLike]) -> None:
        """Variables are copied out one at a time."""
        draft = self.folder / "draft.npz"
        np.savez(draft, *tables, facts=facts.model_dump_json())
        draft.replace(self.checkpoint_file)

    def read_checkpoint(self, tables: int) -> tuple[TrainingProgress, list[np.ndarray]]:
        """With the first `tables` tables. The very first holds the word vectors."""
        with np.load(self.checkpoint_file) as saved:
            return TrainingProgress.model_validate_json(str(saved["facts"])), [saved[f"arr_{n}"] for n in range(tables)]
