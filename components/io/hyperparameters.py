"""A search's winner in TFX's HyperParameters artifact, whose one file is in KerasTuner's format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...config.winner import Winner

FILE = "best_hyperparameters.txt"


def write_winner(folder: Path, winner: Winner) -> None:
    content = {"space": [], "values": winner.changes, "winner": winner.model_dump(mode="json", exclude={"changes"})}
    (folder / FILE).write_text(json.dumps(content), "utf-8")


def read_winner(folder: Path) -> Winner:
    return winner_in(json.loads((folder / FILE).read_bytes()))


def winner_in(hyperparameters: Mapping[str, Any]) -> Winner:
    """From the file's content, which TFX's Trainer gives to its `run_fn`."""
    return Winner(changes=hyperparameters["values"], **hyperparameters["winner"])
