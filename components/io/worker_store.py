"""Carries artifacts between the workspace and Beam workers that cannot see it, through `runtime.artifact_root`.

TensorFlow cannot open every store that Beam can, S3 among them. So the workspace keeps every artifact, and the store
holds copies under the same relative paths. With no store, an address is simply the local path.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import tensorflow as tf
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from ...config.errors import InputError
from ...formats import storage

PARALLEL_COPIES, COPY_BYTES = 8, 8 << 20


class _Options(PipelineOptions):
    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--textmill_workspace", default="")
        parser.add_argument("--textmill_store", default="")


@dataclass(frozen=True)
class WorkerStore:
    workspace: str = ""
    store: str = ""

    def beam_args(self) -> list[str]:
        """TFX hands Beam's options to every executor that has workers, so the exchange travels among them."""
        return [f"--textmill_workspace={self.workspace}", f"--textmill_store={self.store}"]

    @classmethod
    def of(cls, beam_args: Sequence[str]) -> Self:
        options = _Options(list(beam_args))
        FileSystems.set_options(options)  # they may hold the store's endpoint and credentials
        return cls(options.textmill_workspace, options.textmill_store)

    @property
    def opens_in_tensorflow(self) -> bool:
        return not storage.is_remote(self.store) or self.store.partition(":")[0] in tf.io.gfile.get_registered_schemes()

    def address(self, path: str | Path) -> str:
        return f"{self.store}/{Path(path).relative_to(self.workspace)}" if self.store else str(path)

    def send(self, folder: str | Path, *, may_change: bool = False) -> str:
        """The address at which workers can read a folder. An artifact never changes, so its earlier copy will do."""
        address = self.address(folder)
        if self.store:
            with self._explained():
                if may_change:
                    storage.delete_folder(address)
                there = _sizes(address)
                files = {str(file.relative_to(folder)): file for file in Path(folder).rglob("*") if file.is_file()}
                missing = [name for name, file in files.items() if there.get(name) != file.stat().st_size]
                _each(lambda name: _copy(f"{folder}/{name}", f"{address}/{name}"), missing)
        return address

    @contextmanager
    def receiving(self, folder: str | Path) -> Iterator[str]:
        """The address at which workers fill a folder. What they wrote is fetched at the end."""
        address = self.address(folder)
        if self.store:
            with self._explained():
                storage.delete_folder(address)  # a killed attempt's files
        yield address
        if self.store:
            _fetch(address, Path(folder))

    @contextmanager
    def scratch(self, folder: str) -> Iterator[str]:
        """The address of a temporary folder that TFX itself removes from the workspace."""
        try:
            yield self.address(folder)
        finally:
            if self.store:
                storage.delete_folder(self.address(folder))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot use runtime.artifact_root ({self.store.rpartition('/')[0]}): {error}. "
                "Check that it exists and that the credentials may read, write and delete there."
            ) from error


@contextmanager
def local_copy(address: str) -> Iterator[str]:
    """For a worker: a folder from which TensorFlow can load what is at the address."""
    if not storage.is_remote(address):
        yield address
        return
    with tempfile.TemporaryDirectory() as folder:
        _fetch(address, Path(folder))
        yield folder


def _fetch(address: str, folder: Path) -> None:
    def fetch(name: str) -> None:
        _copy(f"{address}/{name}", draft := f"{folder}/{name}.draft")
        Path(draft).replace(folder / name)

    _each(fetch, list(_sizes(address)))


def _sizes(address: str) -> dict[str, int]:
    if not storage.is_remote(address):
        return {str(f.relative_to(address)): f.stat().st_size for f in Path(address).rglob("*") if f.is_file()}
    (found,) = FileSystems.match([f"{address}/**"])
    files = [file for file in found.metadata_list if not file.path.endswith("/")]
    return {file.path.removeprefix(f"{address}/"): file.size_in_bytes for file in files}


def _copy(source: str, target: str) -> None:
    with storage.open_file(source) as reader, storage.create_file(target) as writer:
        shutil.copyfileobj(reader, writer, COPY_BYTES)


def _each(work: Callable[[str], None], names: list[str]) -> None:
    with ThreadPoolExecutor(PARALLEL_COPIES) as pool:
        list(pool.map(work, names))
