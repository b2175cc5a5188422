"""The checkpoint of any training: how far it has come, and the arrays that it needs in order to go on."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from ..formats import durable

Progress = TypeVar("Progress", bound=BaseModel)


def write_checkpoint(file: Path, progress: BaseModel, arrays: Sequence[ArrayLike]) -> None:
    """Replace the checkpoint in one step. Given variables, it copies them out one at a time, to save memory."""
    with durable.replacing(file) as draft, draft.open("wb") as stream:
        np.savez(stream, *arrays, progress=progress.model_dump_json())


def read_checkpoint(file: Path, kind: type[Progress], count: int | None = None) -> tuple[Progress, list[np.ndarray]]:
    """The progress and the arrays, or only the first `count` of them."""
    with np.load(file) as saved:
        stored = len(saved.files) - 1
        arrays = [saved[f"arr_{place}"] for place in range(stored if count is None else count)]
        return kind.model_validate_json(str(saved["progress"])), arrays
