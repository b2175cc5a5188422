"""The folder that `--out` names."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from ..config.errors import InputError
from ..serving import durable

FORMAT = 1
MARKER = "workspace.json"
OUR_NAMES = (
    "serving",
    "records",
    "demo",
    "artifacts",
    "logs",
    "tensorboard",
    "metadata.sqlite",
    "report.html",
    ".lock",
)


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.artifacts = self.root / "artifacts"
        self.checkpoints = self.artifacts / "checkpoints"
        self.inputs = self.artifacts / "inputs"
        self.logs = self.root / "logs"
        self.metadata = self.root / "metadata.sqlite"
        self.report = self.root / "report.html"
        self.tensorboard = self.root / "tensorboard"

    @classmethod
    def open(cls, root: Path) -> Self:
        try:
            version = json.loads((root / MARKER).read_bytes())["format"]
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{root} is not a textmill workspace. Name the folder that you gave to --out.") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{root / MARKER} was not written by textmill. Use another folder.") from None
        if version != FORMAT:
            raise InputError(
                f"{root} has workspace format {version}, and this textmill reads {FORMAT}. Upgrade textmill."
            )
        return cls(root)

    @classmethod
    def create(cls, root: Path) -> Self:
        """Open a workspace, or start one where that puts no file of the user's at risk."""
        if not (root / MARKER).exists():
            if taken := [name for name in OUR_NAMES if (root / name).exists()]:
                raise InputError(
                    f"{root} is not a textmill workspace but holds {', '.join(taken)}, which a run would overwrite. "
                    "Give --out a new or empty folder."
                )
            try:
                root.mkdir(parents=True, exist_ok=True)
                durable.write_text(root / MARKER, json.dumps({"format": FORMAT}))
            except OSError as error:
                raise InputError(f"Cannot make a workspace at {root}: {error.strerror}. Give --out a folder.") from None
        return cls.open(root)

    @contextmanager
    def lock(self) -> Iterator[int]:
        """One writer at a time. The system frees the lock when all who hold its descriptor have ended, however they end."""
        with (self.root / ".lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another textmill command is changing {self.root}. Try again when it ends, or use another folder."
                ) from None
            yield file.fileno()
