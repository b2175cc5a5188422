"""The numbered versions of a model, laid out as TF Serving reads them."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from ..config.errors import InputError
from ..formats import durable
from ..formats.records.manifest import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)


class Record(BaseModel):
    """What the workspace knows of a version, beside the export."""

    graph_digest: str = ""
    """Of saved_model.pb as it was published."""
    run_id: str = ""
    forced: bool = False
    restored_from: int | None = None
    memory: dict[str, Any] = {}


@dataclass(frozen=True)
class Version:
    number: int
    path: Path
    private: Path
    """Holds the record and the digests of training rows, which must not travel with the export."""

    @property
    def record(self) -> Record:
        file = self.private / "record.json"  # a version copied in by hand has none
        return Record.model_validate_json(file.read_bytes()) if file.exists() else Record()

    @property
    def origin(self) -> int:
        return self.record.restored_from or self.number


class Store:
    """Whoever changes a store holds the workspace's lock. Readers need none."""

    def __init__(self, workspace: Path, kind: Kind) -> None:
        self.workspace, self.kind = workspace, kind
        self.folder = workspace / "serving" / kind
        self._records = workspace / "records" / kind
        self._hold = self._records / "hold"
        self._draft = workspace / "serving" / f".{kind}.draft"  # outside the folder that the server polls

    def versions(self) -> list[Version]:
        return [self._version(n) for n in sorted(int(p.name) for p in self.folder.glob("*") if p.name.isdecimal())]

    def served(self) -> Version | None:
        versions = self.versions()
        return versions[-1] if versions else None

    @property
    def held(self) -> bool:
        return self._hold.exists()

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
            fill(self._draft, private_draft)
            (private_draft / "record.json").write_text(record.model_dump_json(indent=1), "utf-8")
            durable.move_into_place(private_draft, version.private)
            self._write_server_config()
            durable.move_into_place(self._draft, version.path)
        finally:
            for draft in (self._draft, private_draft):
                shutil.rmtree(draft, ignore_errors=True)
        return version

    def rollback(self, number: int | None = None) -> Version:
        """Serve an earlier version under a new number, as any TF Serving follows the highest, and hold it there."""
        versions = self.versions()
        if not versions:
            raise InputError(f"{self.workspace} has no published {self.kind} to roll back.")
        served = versions[-1]
        if number is None:
            matches = sorted((v for v in versions if v.origin < served.origin), key=lambda v: v.origin)
        else:
            matches = [v for v in versions if v.number == number]
        if not matches:
            wanted = f"before version {served.origin}" if number is None else f"numbered {number}"
            kept = ", ".join(str(v.number) for v in versions)
            raise InputError(f"There is no {self.kind} {wanted}. The versions in {self.folder} are {kept}.")
        target = matches[-1]

        def copy(export: Path, private: Path) -> None:
            shutil.copytree(target.path, export, dirs_exist_ok=True)
            if target.private.exists():
                shutil.copytree(target.private, private, dirs_exist_ok=True)

        self._records.mkdir(parents=True, exist_ok=True)
        durable.write_text(self._hold, "")
        if target.origin == served.origin:
            return served
        return self.publish(target.record.model_copy(update={"restored_from": target.origin}), copy)

    def release(self) -> None:
        self._hold.unlink(missing_ok=True)

    def remove(self, version: Version) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)
        version.path.rename(self._draft)  # so that no reader sees it half deleted
        shutil.rmtree(self._draft)
        shutil.rmtree(version.private, ignore_errors=True)

    def _version(self, number: int) -> Version:
        return Version(number, self.folder / str(number), self._records / str(number))

    def _write_server_config(self) -> None:
        serving = self.folder.parent.resolve()
        kinds = [kind for kind in KINDS if kind == self.kind or Store(self.workspace, kind).served()]
        durable.write_text(serving / "models.config", server_config(serving, kinds))


def server_config(serving: Path, kinds: list[Kind]) -> str:
    """The text of a --model_config_file, for a server that sees the serving folder at `serving`."""
    paths = {kind: json.dumps(str(serving / kind), ensure_ascii=False) for kind in kinds}
    models = [
        f'  config {{ name: "{k}" base_path: {path} model_platform: "tensorflow" }}\n' for k, path in paths.items()
    ]
    return f"model_config_list {{\n{''.join(models)}}}\n"


def check_no_pattern(folder: Path) -> None:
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
