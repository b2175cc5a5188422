"""Local and remote files behind one interface. Beam takes seconds to import, so only a URL loads it."""

import glob
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import xxhash

from ..config.errors import InputError
from . import durable
from .storage_faults import ExplainingReader, reading
from .workspace_files import belongs_to_workspace

_URL = re.compile(r"(?P<scheme>[a-zA-Z][-a-zA-Z0-9+.]*)://(?P<host>[^/]*)")
_BEAM_EXTRAS = {"gs": "gcp", "s3": "aws", "azfs": "azure", "hdfs": "hadoop"}
_WILDCARD = re.compile(r"[*?[]")
_CLUTTER = {"__MACOSX", "__pycache__", "_SUCCESS", "_metadata", "_common_metadata", "Thumbs.db", "desktop.ini"}


class ListedFile(NamedTuple):
    """One file of a source."""

    path: str
    name: str
    """The path below the source."""
    size: int


def is_remote(path: str) -> bool:
    return _URL.match(path) is not None


def check_url(source: str) -> None:
    """Refuse a URL that Beam cannot read, or that would put a secret in logs and metadata."""
    if not (url := _URL.match(source)):
        return
    has_password_or_query = re.search(r"://[^/]*:.*@|\?.*=", source)
    if "@" in url["host"] or has_password_or_query:
        raise InputError(
            f"The {url['scheme']}:// address holds a user name, password or token, which would be stored with the run. "
            "Remove it, and give credentials through the storage service's own environment variables."
        )
    if url["scheme"] not in _BEAM_EXTRAS:
        raise InputError(
            f"Cannot read {url['scheme']}:// addresses. Give the path of a local copy, "
            f"or an address that starts with {', '.join(f'{scheme}://' for scheme in _BEAM_EXTRAS)}."
        )


def is_hidden(relative_path: str) -> bool:
    """Whether any part of the path is hidden, an editor's lock file, or clutter that tools leave."""
    return any(part.startswith((".", "~$")) or part in _CLUTTER for part in relative_path.split("/"))


def list_files(source: str) -> list[ListedFile]:
    """The files of a file, folder or glob, in name order, less hidden files and those of a textmill workspace."""
    check_url(source)
    with reading(source):
        found = _list_remote(source) if is_remote(source) else _list_local(source)
    if not found:
        raise InputError(f"{source} holds or matches no files. Check the path.")
    return sorted(found)


def open_file(path: str) -> IO[bytes]:
    """Open a file to read. Any failure, now or later, is an InputError or a StorageError."""
    with reading(path):
        if is_remote(path):
            stream = _file_systems(path).open(path, compression_type="uncompressed")
        else:
            stream = Path(path).open("rb")  # noqa: SIM115
    return cast(IO[bytes], ExplainingReader(stream, path))


def create_file(path: str) -> IO[bytes]:
    if is_remote(path):
        return _file_systems(path).create(path, compression_type="uncompressed")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path).open("wb")


def write_whole(path: str, content: bytes) -> None:
    """Write a file that no reader sees half done. An object store shows one only once it is closed."""
    if is_remote(path):
        with create_file(path) as file:
            file.write(content)
    else:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        durable.write_bytes(Path(path), content)


def delete_folder(path: str) -> None:
    if not is_remote(path):
        shutil.rmtree(path, ignore_errors=True)
    elif files := _match(f"{path}/**"):
        _file_systems(path).delete([file.path for file in files])


def checksum(path: str) -> str:
    """A digest of a file's content. A remote store gives its own, so that nothing is downloaded."""
    if is_remote(path):
        with reading(path):
            return str(_file_systems(path).checksum(path))
    with open_file(path) as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()  # type: ignore[call-overload]


def _list_local(source: str) -> list[ListedFile]:
    path = Path(source).expanduser()
    if path.is_file():
        return [ListedFile(str(path), path.name, path.stat().st_size)]
    if source and path.is_dir():
        root, matches = path, [path]
    elif source and path.exists():
        raise InputError(f"{source} is a pipe or a device, which can be read only once. Save it to a file first.")
    elif _WILDCARD.search(source):
        root = Path(_fixed_folder(str(path)))
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        matches = [match for match in matches if not _is_workspace_output(match, root)]
    else:
        raise InputError(f"{source or 'An empty path'} does not exist. Check the path.")
    files = {file for match in matches for file in (_walk(match) if match.is_dir() else [match])}
    named = [(file, file.relative_to(root).as_posix()) for file in files]
    return [ListedFile(str(file), name, file.stat().st_size) for file, name in named if not is_hidden(name)]


def _is_workspace_output(path: Path, root: Path) -> bool:
    """Whether a path that a glob found below `root` is, or lies in, something that textmill wrote."""
    depth = len(path.relative_to(root).parts)
    return any(map(belongs_to_workspace, [path, *path.parents][:depth]))


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The visible files below a folder, following links. `above` holds the real paths of the folders entered."""
    if (real := folder.resolve()) in above:  # a link back to a parent
        return
    for entry in os.scandir(folder):
        if is_hidden(entry.name) or belongs_to_workspace(Path(entry)):
            continue
        if entry.is_dir():
            yield from _walk(Path(entry), (*above, real))
        elif entry.is_file():
            yield Path(entry)


def _list_remote(source: str) -> list[ListedFile]:
    if _WILDCARD.search(source):
        root, files = _fixed_folder(source), _match(source) + _match(f"{source}/**")
    elif not source.endswith("/") and (files := _match(source)):
        root = _fixed_folder(source)
    else:
        root = source.rstrip("/") + "/"
        files = _match(f"{root}**")
    named = {ListedFile(file.path, file.path.removeprefix(root), file.size_in_bytes) for file in files}
    return [entry for entry in named if not is_hidden(entry.name) and not entry.path.endswith("/")]


def _fixed_folder(pattern: str) -> str:
    """The folder that a glob names before its first wildcard."""
    start = _WILDCARD.split(pattern)[0]
    return start[: start.rfind("/") + 1]


def _match(pattern: str) -> list[Any]:
    return _file_systems(pattern).match([pattern])[0].metadata_list


def _file_systems(url: str) -> Any:
    """Beam's FileSystems class, made ready to handle this URL."""
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.options.value_provider import RuntimeValueProvider

    # Outside a pipeline there may be no options, and S3 refuses to work without any. The user's own must not be
    # replaced, and Beam has a public way to set them but none to read them.
    if not (FileSystems._pipeline_options or RuntimeValueProvider.runtime_options):
        FileSystems.set_options(PipelineOptions([]))
    try:
        FileSystems.get_filesystem(url)
        if url.startswith("s3:"):
            import boto3  # noqa: F401  Beam offers S3 without it, and fails later
    except (ValueError, ImportError) as error:
        extra = _BEAM_EXTRAS.get(url.partition(":")[0], "gcp")
        raise InputError(f"Reading {url} needs Beam's {extra} extra: pip install 'apache-beam[{extra}]'.") from error
    return FileSystems
