"""A run's claim on a workspace between its steps, when each step is a pod and no process lives to hold a lock."""

import time
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from ...formats import durable


class Lease(BaseModel):
    """Which run has the workspace, and for how long."""

    run_id: str
    until: float
    """In Unix time. Past it anyone may take the workspace; the run may still go on if nobody has."""

    @classmethod
    def read(cls, file: Path) -> Self | None:
        try:
            return cls.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return None

    @property
    def seconds_left(self) -> float:
        return self.until - time.time()


def grant(file: Path, run_id: str, seconds: float) -> None:
    """Give a run the workspace for so many seconds from now. The caller holds the workspace's lock."""
    durable.write_text(file, Lease(run_id=run_id, until=time.time() + seconds).model_dump_json())
