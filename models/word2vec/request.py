"""What a training is asked to do and what it leaves behind, as files in one folder."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from ...config.sections.word2vec import Word2VecSettings
from ...formats.records.manifest import LossPoint
from ..checkpoint import read_checkpoint


class TrainingProgress(BaseModel):
    """How far a training has come. Each checkpoint holds one, and the export's manifest is made from the last."""

    epochs: int
    """The length of the whole training."""
    planned_chunks: int
    chunks: int = 0
    """How many of those are finished."""
    seconds: float = 0
    words_per_second: float = 0
    """Corpus words times epochs, over the training time."""
    devices: str = ""
    held_out_loss: float | None = None
    """Set at the end, if the corpus is large enough to hold text out."""
    history: list[LossPoint] = []


class TrainingRequest(BaseModel):
    """All that the training process needs to know. The caller writes `corpus_file` and `counts_file` first."""

    settings: Word2VecSettings
    seed: int = 0
    cpu_devices: int = 1
    corpus_words: int
    """The length of the corpus, counting the words that are too rare to have an id."""
    folder: Path
    """Holds the files below. A training that finds a checkpoint there resumes from it."""
    tensorboard: Path

    @property
    def corpus_file(self) -> Path:
        return self.folder / "ids.int32"

    @property
    def counts_file(self) -> Path:
        return self.folder / "counts.npy"

    @property
    def start_file(self) -> Path:
        """If it exists, some `ids` start from its `centres` and `contexts`, and not at random."""
        return self.folder / "start.npz"

    @property
    def checkpoint_file(self) -> Path:
        """Its arrays are the tables of `WordWeights`, in that order."""
        return self.folder / "checkpoint.npz"

    @property
    def error_file(self) -> Path:
        return self.folder / "error.txt"

    def read_result(self) -> tuple[TrainingProgress, np.ndarray, np.ndarray]:
        """The progress, the word vectors and the context vectors of the last checkpoint, both [vocabulary, dim]."""
        progress, (centres, contexts) = read_checkpoint(self.checkpoint_file, TrainingProgress, count=2)
        return progress, centres[:-1], contexts[:-1]  # the last row is the padding's
