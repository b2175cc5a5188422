"""The errors that users see."""

from pathlib import Path


class InputError(Exception):
    """Bad data or settings. The message names the cause and the fix; the command exits with status 2."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message  # Beam appends its stage's name to `args`


class StorageError(Exception):
    """A disk, store or network failed, and may work next time; the command exits with status 1."""


class PipelineError(Exception):
    """A step failed through no fault of the input; the command exits with status 1."""

    def __init__(self, message: str, log: Path) -> None:
        super().__init__(f"{message}\nThe full log is {log}")
