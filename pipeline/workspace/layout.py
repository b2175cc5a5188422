"""The folder that `--out` names."""

import fcntl
import hashlib
import json
import math
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from ...config.errors import InputError
from ...formats import durable
from ...formats.workspace_files import BEST_SETTINGS, MARKER, OUR_NAMES
from ...serving.store import check_no_pattern
from .lease import Lease

FORMAT = 1
ARTIFACT_URI = re.compile(r".*/artifacts/([^/]+/[^/]+/\d+)", re.DOTALL)
"""A step's output, with its path below `artifacts` as the group."""


def check_is_folder(root: Path) -> None:
    """Refuse an address such as s3://bucket as the workspace."""
    if re.match(r"[a-z][a-z0-9]+:/", str(root)):
        raise InputError(
            "--out must be a local or mounted folder, as the workspace needs SQLite and atomic renames. "
            "To give Beam's workers an object store, set runtime.artifact_root to its address."
        )


class Workspace:
    """The paths inside a workspace, and its lock. `open` and `create` also check what the folder holds."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.artifacts = self.root / "artifacts"
        self.best_settings = self.root / BEST_SETTINGS
        self.checkpoints = self.artifacts / "checkpoints"
        self.inputs = self.artifacts / "inputs"
        self.lease = self.root / ".lease"
        self.logs = self.root / "logs"
        self.metadata = self.root / "metadata.sqlite"
        self.report = self.root / "report.html"
        self.tensorboard = self.root / "tensorboard"
        self.data_folders = (self.artifacts, self.logs, self.root / "records", self.tensorboard)
        """The folders that may hold texts, or parts of them."""

    @classmethod
    def open(cls, root: Path) -> Self:
        """Open an existing workspace, writing nothing."""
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
        check_is_folder(root)
        check_no_pattern(root)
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

    @property
    def identity(self) -> str:
        """A name that no other workspace has, not even an earlier one in the same folder."""
        origin = ascii([str(self.root), (self.root / MARKER).stat().st_mtime_ns])
        return f"workspace-{hashlib.sha256(origin.encode()).hexdigest()[:12]}"

    def report_of(self, run_id: str) -> Path:
        """A run's own report. It lies beside the run's log, and is as private and as lasting."""
        return self.logs / f"{run_id}.html"

    def data_files(self) -> list[Path]:
        """The files beside the `data_folders` that may quote the data: the report, and the database in any state."""
        return [*self.root.glob(self.report.name), *self.root.glob(f"{self.metadata.name}*")]

    def artifact_uri(self, recorded: str) -> str:
        """Where an artifact is now, given the path that it had wherever the workspace was when it was recorded."""
        found = ARTIFACT_URI.fullmatch(recorded)
        return str(self.artifacts / found[1]) if found else recorded

    def step_outputs(self) -> list[Path]:
        """What the steps have written, as artifacts/NODE/OUTPUT/ID."""
        outputs = self.artifacts.glob("[!.]*/*/*")
        return [path for path in outputs if path.parents[1] not in (self.checkpoints, self.inputs)]

    def discard(self, path: Path) -> None:
        """Delete a file or a folder, such that a killed command leaves no half-deleted folder under its name."""
        if path.is_dir():
            trash = self.artifacts / ".trash"
            shutil.rmtree(trash, ignore_errors=True)
            self.artifacts.mkdir(exist_ok=True)
            shutil.rmtree(path.rename(trash), ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    @contextmanager
    def lock(self, run_id: str | None = None) -> Iterator[int]:
        """Be the only writer. Gives the lock's descriptor, for a child process to inherit.

        The system frees the lock when all who hold it have ended, in any way. While a Kubeflow run has a lease,
        only that `run_id` gets the lock.
        """
        with (self.root / ".lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another textmill command is changing {self.root}. Try again when it ends, or use another folder."
                ) from None
            self._end_other_lease(run_id)
            yield file.fileno()

    def _end_other_lease(self, run_id: str | None) -> None:
        """Remove another run's lease if it has expired, and raise if it has not."""
        lease = Lease.read(self.lease)
        if not lease or lease.run_id == run_id:
            return
        if lease.seconds_left > 0:
            raise InputError(
                f"The Kubeflow run {lease.run_id} is changing {self.root}. Try again when it ends. If it is dead, the "
                f"workspace frees itself in {math.ceil(lease.seconds_left / 60)} min, or when you delete {self.lease}."
            )
        self.lease.unlink()
