"""The numbered versions of a model, laid out as TF Serving reads them."""

import contextlib
import fcntl
import json
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError

from ..config.errors import InputError
from ..formats import durable
from ..formats.records.manifest import EXTRA, Kind
from ..formats.records.verdict import Memory
from ..formats.records.versions import serving_folder, version_folders

KINDS: tuple[Kind, ...] = get_args(Kind)
RECORD = "record.json"
SERVERS_WORKING_FOLDER = Path("/proc/self/cwd")
"""TF Serving refuses a relative base path. On Linux this absolute one means the same."""


class Record(BaseModel):
    """What the workspace knows of a version, beside the export."""

    graph_digest: str = ""
    """Of saved_model.pb as it was published."""
    run_id: str = ""
    forced: bool = False
    restored_from: int | None = None
    """The version that a rollback made this one a copy of."""
    memory: Memory = Memory()


@dataclass(frozen=True)
class Version:
    """One published model."""

    number: int
    path: Path
    """The export, which TF Serving loads."""
    private: Path
    """Holds the record and what the gate keeps of the data, which must not travel with the export."""

    @property
    def record(self) -> Record:
        """Empty for a version that was copied in by hand, or whose record is damaged."""
        try:
            return Record.model_validate_json((self.private / RECORD).read_bytes())
        except (FileNotFoundError, ValidationError):
            return Record()

    @property
    def origin(self) -> int:
        """The number under which this model was first published."""
        return self.record.restored_from or self.number


class Store:
    """The versions of one kind of model in a workspace. A writer holds the workspace's lock; readers need none."""

    def __init__(self, workspace: Path, kind: Kind) -> None:
        self.workspace, self.kind = workspace, kind
        self.folder = serving_folder(workspace, kind)
        self._records = workspace / "records" / kind
        self._hold = self._records / "hold"
        self._draft = workspace / "serving" / f".{kind}.draft"  # outside the folder that the server polls

    def versions(self) -> list[Version]:
        """Oldest first."""
        return [self._version(int(path.name)) for path in version_folders(self.folder)]

    def served(self) -> Version | None:
        """The highest version, which is the one that TF Serving answers from."""
        versions = self.versions()
        return versions[-1] if versions else None

    @property
    def held(self) -> bool:
        """Whether a rollback keeps runs from publishing."""
        return self._hold.exists()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Wait until nobody else is between reading what is served and replacing it.

        A pipeline that runs under another runner takes no lock on the workspace, so its Pusher needs this one.
        """
        self._records.mkdir(parents=True, exist_ok=True)
        with (self._records / ".lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def publish(self, record: Record, fill: Callable[[Path, Path], None]) -> Version:
        """Add a version. `fill(export, private)` writes its two folders, neither visible until it returns."""
        served = self.served()
        version = self._version(served.number + 1 if served else 1)
        private_draft = self._records / ".draft"
        for leftover in (self._draft, private_draft, version.private):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            for folder in (self.folder, self._draft, private_draft):
                folder.mkdir(parents=True, exist_ok=True)
            with _with_modes_of_new_files(self._draft):
                fill(self._draft, private_draft)
            (private_draft / RECORD).write_text(record.model_dump_json(indent=1), "utf-8")
            durable.move_into_place(private_draft, version.private)
            write_server_configs(self.workspace, about_to_publish=self.kind)
            durable.move_into_place(self._draft, version.path)
        finally:
            for draft in (self._draft, private_draft):
                shutil.rmtree(draft, ignore_errors=True)
        return version

    def rollback(self, number: int | None = None) -> Version:
        """Serve an earlier version under a new number, as TF Serving follows the highest, and hold it there.

        By default that is the one published before the served model. If it does not load, nothing changes.
        """
        with self.locked():
            target = self._rollback_target(number)
            served = self.versions()[-1]
            self._check_loads(target)
            is_served = target == served or (target.origin == served.origin and not self._load_failure(served))
            durable.write_text(self._hold, "")
            if is_served:
                return served

            def copy(export: Path, private: Path) -> None:
                shutil.copytree(target.path, export, dirs_exist_ok=True)
                if target.private.exists():
                    shutil.copytree(target.private, private, dirs_exist_ok=True)

            return self.publish(target.record.model_copy(update={"restored_from": target.origin}), copy)

    def release(self) -> None:
        """End a rollback's hold."""
        self._hold.unlink(missing_ok=True)

    def remove(self, version: Version) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)
        version.path.rename(self._draft)  # so that no reader sees it half deleted
        shutil.rmtree(self._draft)
        shutil.rmtree(version.private, ignore_errors=True)

    def _version(self, number: int) -> Version:
        return Version(number, self.folder / str(number), self._records / str(number))

    def _rollback_target(self, number: int | None) -> Version:
        versions = self.versions()
        if not versions:
            raise InputError(f"{self.workspace} has no published {self.kind} to roll back.")
        if number is None:
            served_origin = versions[-1].origin
            wanted = f"before version {served_origin}"
            matches = [version for version in versions if version.origin < served_origin]
        else:
            wanted = f"numbered {number}"
            matches = [version for version in versions if version.number == number]
        if not matches:
            kept = ", ".join(str(version.number) for version in versions)
            raise InputError(f"There is no {self.kind} {wanted}. The versions in {self.folder} are {kept}.")
        return max(matches, key=lambda version: (version.origin, version.number))

    def _check_loads(self, target: Version) -> None:
        if failure := self._load_failure(target):
            others = ", ".join(str(version.number) for version in self.versions() if version != target)
            advice = f"Name another version ({others}), or train again." if others else "Train again."
            raise InputError(
                f"Version {target.number} of the {self.kind} does not load: {failure.rstrip('.')}. "
                f"Nothing was changed. {advice}"
            )

    def _load_failure(self, version: Version) -> str | None:
        """Why TF Serving, or textmill's own verbs, could not use a version. None if they could."""
        from ..formats.vectors import WordVectors
        from . import probe  # its process runs it as __main__, which must not find it imported by this package

        if self.kind == "embeddings":
            try:
                WordVectors.load(version.path / EXTRA)
            except (InputError, OSError, EOFError, ValueError):
                return f"the word vectors in its {EXTRA} are missing or damaged"
        return probe.failure(version.path)


@contextlib.contextmanager
def _with_modes_of_new_files(new_folder: Path) -> Iterator[None]:
    """Undo the modes that a copy brings along. An artifact may be private, but a server must read its export."""
    folder_mode = stat.S_IMODE(new_folder.stat().st_mode)
    yield
    for path in (new_folder, *new_folder.rglob("*")):
        mode = folder_mode if path.is_dir() else folder_mode & 0o666
        if stat.S_IMODE(path.stat().st_mode) != mode:
            path.chmod(mode)


def write_server_configs(workspace: Path, about_to_publish: Kind | None = None) -> None:
    """Bring the files for TF Serving's --model_config_file up to date with the models and the workspace's place."""
    for file, text in _server_configs(workspace, about_to_publish).items():
        if not _holds(file, text):
            durable.write_text(file, text)


def server_config_is_stale(workspace: Path) -> bool:
    """Whether models.config is other than `write_server_configs` would make it, as it is after a move."""
    configs = _server_configs(workspace)
    return any(not _holds(file, text) for file, text in configs.items() if file.name == "models.config")


def _server_configs(workspace: Path, about_to_publish: Kind | None = None) -> dict[Path, str]:
    """Each config file with its text. The portable one is for a server that is started inside the serving folder."""
    serving = workspace.resolve() / "serving"
    kinds = [kind for kind in KINDS if kind == about_to_publish or Store(workspace, kind).served()]
    places = {"models.config": serving, "portable.config": SERVERS_WORKING_FOLDER} if kinds else {}
    return {serving / name: server_config(place, kinds) for name, place in places.items()}


def _holds(file: Path, text: str) -> bool:
    return file.exists() and file.read_text("utf-8", "surrogateescape") == text


def server_config(serving: Path, kinds: list[Kind]) -> str:
    """The text of a --model_config_file, for a server that sees the serving folder at `serving`."""
    lines = ["model_config_list {"]
    for kind in kinds:
        quoted_path = json.dumps(str(serving / kind), ensure_ascii=False)
        lines.append(f'  config {{ name: "{kind}" base_path: {quoted_path} model_platform: "tensorflow" }}')
    return "\n".join([*lines, "}\n"])


def check_no_pattern(folder: Path) -> None:
    """Refuse a path that TensorFlow would read as a glob, and so find no files under."""
    if found := set("*?[\\") & set(str(folder.resolve())):
        raise InputError(
            f"TensorFlow reads the {min(found)} in {folder.resolve()} as a pattern. Use a path without it."
        )


def find_export(path: Path, kind: Kind) -> Path:
    """The served version of a workspace, or `path` itself if it is a version's folder."""
    if (path / "saved_model.pb").exists():
        return path
    if served := Store(path, kind).served():
        return served.path
    verb = "train DATA" if kind == "classifier" else "embed CORPUS"
    problem = f"holds no published {kind} model" if path.is_dir() else "is not a folder"
    raise InputError(f"{path} {problem}. Name a workspace or a version's folder, or run: textmill {verb} --out {path}")
