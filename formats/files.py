"""The files of a source, with zip archives opened and compression undone."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, Any

from ..config.errors import InputError
from ..config.sections.data import DataSettings
from . import storage

FREE_EXPANSION = 64_000_000
"""The bytes that any file may unpack to, beyond which `data.max_expansion` applies."""
_ZIP_ENCRYPTED = 0x1
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
# Compression is told from a file's first bytes, whatever its name.
_CODECS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d(1AY&SY|\x17rE8P)": bz2, rb"\xfd7zXZ\x00": lzma}


@dataclass(frozen=True)
class File:
    """One file of a source, or one entry of a zip archive."""

    path: str
    name: str
    """The path below the source, without a compression suffix."""
    size: int
    member: str | None = None
    """The entry, if `path` is a zip archive."""
    archive_version: int = 0
    """A hash of the archive's index, so that an archive that was rewritten is opened afresh."""
    is_alone: bool = True
    """Whether its source has no other file."""

    def __str__(self) -> str:
        # Bytes of a name that are not UTF-8 arrive as lone surrogates, which Arrow and JSON refuse.
        return (f"{self.path}/{self.member}" if self.member else self.path).encode(errors="replace").decode()

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.name.rpartition("/")[2].rpartition(".")
        return dot + suffix.lower() if dot else ""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes as they are stored, with random access."""
        with _unpacking(str(self)):
            if self.member:
                stream = _archive(self.path, self.archive_version).open(self.member)
            else:
                stream = storage.open_file(self.path)
            with stream:
                yield stream

    def blocks(self, settings: DataSettings, size: int, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Read the decompressed bytes from `start` to `stop`, `size` at a time."""
        with self.open() as stored, ExitStack() as stack:
            codec = _codec(stored)
            stream = stack.enter_context(codec.open(stored)) if codec else stored
            stream.seek(position := start)
            checked_whole = False
            while block := stream.read(size if stop is None else min(size, stop - position)):
                position += len(block)
                if codec:
                    check_expansion(str(self), stored.tell(), position, settings)
                    if not checked_whole and position > stored.tell() * settings.max_expansion:
                        self._check_whole_expansion(codec, settings)
                        checked_whole = True
                yield block

    def _check_whole_expansion(self, codec: Any, settings: DataSettings) -> None:
        """Unpack the file without parsing it, so that a compression bomb is refused before its rows are read."""
        with self.open() as stored, codec.open(stored) as stream:
            while stream.read(1 << 20):
                check_expansion(str(self), stored.tell(), stream.tell(), settings)

    def has_random_access(self) -> bool:
        with self.open() as stored:
            return not self.member and _codec(stored) is None


def find_files(source: str, settings: DataSettings) -> list[File]:
    """The files of a source, with each zip archive replaced by its entries."""
    files = []
    for path, name, size in storage.list_files(source):
        if name.lower().endswith(".zip"):
            files += _members(path, size, settings)
        else:
            files.append(File(path, _COMPRESSED_SUFFIX.sub("", name), size))
    if not files:
        raise InputError(f"{source} is an archive with no files in it. Check the path.")
    return files if len(files) == 1 else [replace(file, is_alone=False) for file in files]


def check_expansion(name: str, packed: int, unpacked: int, settings: DataSettings) -> None:
    """Refuse a file whose unpacked size is out of all proportion to its packed size, both in bytes."""
    if unpacked > FREE_EXPANSION + packed * settings.max_expansion:
        raise InputError(
            f"{name} unpacks to over {settings.max_expansion} times its size, far more than real text does. "
            "If you trust it, raise data.max_expansion."
        )


def _members(path: str, size: int, settings: DataSettings) -> list[File]:
    with _unpacking(path), storage.open_file(path) as stream, zipfile.ZipFile(stream) as archive:
        entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
    check_expansion(path, size, sum(entry.file_size for entry in entries), settings)
    if any(entry.flag_bits & _ZIP_ENCRYPTED for entry in entries):
        raise InputError(f"{path} is protected by a password. Unpack it, and give the folder.")
    version = hash(tuple((entry.CRC, entry.header_offset, entry.filename) for entry in entries))
    return [
        File(path, _COMPRESSED_SUFFIX.sub("", entry.filename), entry.file_size, entry.filename, version)
        for entry in entries
        if not entry.is_dir() and not storage.is_hidden(entry.filename)
    ]


@lru_cache(maxsize=1)
def _archive(path: str, version: int) -> zipfile.ZipFile:
    """Open a zip archive and keep it open, since reading the index again for each member would take quadratic time."""
    return zipfile.ZipFile(storage.open_file(path))


def _codec(stream: IO[bytes]) -> Any:
    """The module that decompresses a stream, or None."""
    start = stream.read(10)
    stream.seek(0)
    return next((codec for magic, codec in _CODECS.items() if re.match(magic, start)), None)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    """Turn a failure to decompress into an error for the user. The storage's own failures are no OSErrors by now."""
    try:
        yield
    except (OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged or incomplete ({error}). Copy or export it again.") from error
