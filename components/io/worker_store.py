"""Carries artifacts between the workspace and Beam workers that cannot see it, through `runtime.artifact_root`.

TensorFlow cannot open every store that Beam can, S3 among them. So the workspace keeps every artifact, and the store
holds copies under the same relative paths. With no store, an address is simply the local path.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import tensorflow as tf
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from ...formats import durable, storage
from ...formats.storage_faults import explaining

PARALLEL_COPIES = 8
COPY_BYTES = 8 << 20


class _Options(PipelineOptions):
    """Our own Beam options. Overriding this hook is how Beam documents adding them."""

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--textmill_workspace", default="")
        parser.add_argument("--textmill_store", default="")


@dataclass(frozen=True)
class WorkerStore:
    """Where Beam's workers find the workspace's files, and the copying that keeps both sides in step."""

    workspace: str = ""
    store: str = ""
    """The folder or address that mirrors the workspace. Empty if the workers see the workspace itself."""

    def beam_args(self) -> list[str]:
        """The store as Beam options, which TFX hands to every executor that has workers."""
        return [f"--textmill_workspace={self.workspace}", f"--textmill_store={self.store}"]

    @classmethod
    def of(cls, beam_args: Sequence[str]) -> Self:
        """The store that an executor's Beam options name."""
        options = _Options(list(beam_args))
        FileSystems.set_options(options)  # they may hold the store's endpoint and credentials
        return cls(options.textmill_workspace, options.textmill_store)

    @property
    def opens_in_tensorflow(self) -> bool:
        """Whether TensorFlow's own file system can read the store."""
        scheme = self.store.partition(":")[0]
        return not storage.is_remote(self.store) or scheme in tf.io.gfile.get_registered_schemes()

    def address(self, path: str | Path) -> str:
        """Where workers find a path of the workspace."""
        return f"{self.store}/{Path(path).relative_to(self.workspace)}" if self.store else str(path)

    def send(self, folder: str | Path, *, may_change: bool = False) -> str:
        """Copy a folder to the store and return its address. Unless it `may_change`, files already there are kept."""
        address = self.address(folder)
        if self.store:
            with self._explaining_errors():
                if may_change:
                    storage.delete_folder(address)
                upload(Path(folder), address)
        return address

    @contextmanager
    def receiving(self, folder: str | Path) -> Iterator[str]:
        """Give the address at which workers fill a folder, and fetch what they wrote when the block ends."""
        address = self.address(folder)
        if self.store:
            with self._explaining_errors():
                storage.delete_folder(address)  # a killed attempt's files
        yield address
        if self.store:
            _fetch(address, Path(folder))

    @contextmanager
    def scratch(self, folder: str) -> Iterator[str]:
        """Give the address of a temporary folder, and delete it there afterwards. TFX deletes the local one."""
        try:
            yield self.address(folder)
        finally:
            if self.store:
                storage.delete_folder(self.address(folder))

    def _explaining_errors(self) -> AbstractContextManager[None]:
        return explaining(
            f"Cannot use runtime.artifact_root ({self.store.rpartition('/')[0]})",
            "Check that it exists and that the credentials may read, write and delete there.",
        )


@contextmanager
def local_copy(address: str) -> Iterator[str]:
    """For a worker: a folder from which TensorFlow can load what is at the address."""
    if not storage.is_remote(address):
        yield address
        return
    with tempfile.TemporaryDirectory() as folder:
        _fetch(address, Path(folder))
        yield folder


def upload(folder: Path, address: str) -> None:
    """Copy a local folder's files to an address, but for those that are there already."""
    stored = _sizes(address)
    missing = [name for name, size in _sizes(str(folder)).items() if stored.get(name) != size]
    _in_parallel(lambda name: _copy(f"{folder}/{name}", f"{address}/{name}"), missing)


def _fetch(address: str, folder: Path) -> None:
    """Copy every file at an address into a local folder."""

    def fetch(name: str) -> None:
        with durable.replacing(folder / name) as draft:
            _copy(f"{address}/{name}", str(draft))

    _in_parallel(fetch, list(_sizes(address)))


def _sizes(address: str) -> dict[str, int]:
    """The size of each file at an address, by its relative name."""
    if not storage.is_remote(address):
        local = filter(Path.is_file, Path(address).rglob("*"))
        return {str(file.relative_to(address)): file.stat().st_size for file in local}
    (found,) = FileSystems.match([f"{address}/**"])
    files = [file for file in found.metadata_list if not file.path.endswith("/")]
    return {file.path.removeprefix(f"{address}/"): file.size_in_bytes for file in files}


def _copy(source: str, target: str) -> None:
    with storage.open_file(source) as reader, storage.create_file(target) as writer:
        shutil.copyfileobj(reader, writer, COPY_BYTES)


def _in_parallel(work: Callable[[str], None], names: list[str]) -> None:
    with ThreadPoolExecutor(PARALLEL_COPIES) as pool:
        list(pool.map(work, names))
