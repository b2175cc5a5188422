"""Keeps the workspace's copies of the data no more readable than the data itself.

Before a step writes anything, the folders and files that may hold data lose the permissions that a source lacks. A
closed folder covers whatever any library or worker then writes inside it. Permissions are only ever taken away, since
the data of earlier runs is still there.
"""

import contextlib
import functools
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...config.errors import InputError
from ...formats import storage
from ...formats.sources import is_catalogue
from .layout import Workspace


@dataclass(frozen=True)
class Readers:
    """Who may read something, besides its owner."""

    everyone: bool = False
    groups: frozenset[int] = frozenset()
    """The ids of the groups that may, if not everyone may."""

    def __and__(self, other: "Readers") -> "Readers":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return Readers(groups=self.groups & other.groups)

    def forbidden_bits(self, group: int) -> int:
        """The permissions that a file of this group must not have."""
        if self.everyone:
            return 0
        return stat.S_IRWXO if group in self.groups else stat.S_IRWXG | stat.S_IRWXO


EVERYONE = Readers(everyone=True)


def readers_of_sources(sources: Iterable[str], destinations: Iterable[Path]) -> Readers:
    """Who may read every file of every source, which is about to be copied into the folders `destinations`."""
    readers = EVERYONE
    for source in sources:
        if storage.is_remote(source):
            readers &= presumed_readers(destinations)
        elif not is_catalogue(source):
            readers &= _readers_through_parents(Path(path) for path, _, _ in storage.list_files(source))
    return readers


def presumed_readers(destinations: Iterable[Path]) -> Readers:
    """For data whose readers cannot be seen: only the group of a folder that is set up for sharing, by setgid."""
    statuses = [folder.stat() for folder in destinations]
    return Readers(groups=frozenset(status.st_gid for status in statuses if status.st_mode & stat.S_ISGID))


def restrict_workspace(workspace: Workspace, readers: Readers = EVERYONE) -> None:
    """Close all that may hold data to anyone but `readers`, and to those whom an earlier run has shut out."""
    workspace.artifacts.mkdir(exist_ok=True)
    readers &= _readers_by_mode(workspace.artifacts)
    if readers.everyone:
        return
    for folder in workspace.data_folders:
        folder.mkdir(exist_ok=True)
    for path in (*workspace.data_folders, *workspace.data_files()):
        restrict(path, readers)


def restrict(top: Path, readers: Readers = EVERYONE) -> None:
    """Close a file, or a folder and all in it, to anyone but `readers`, and to those whom `top` already shuts out."""
    readers &= _readers_by_mode(top)
    if readers.everyone:
        return
    try:
        _take_permissions(top, readers)
    except PermissionError:
        exposed_to = _readers_through_parents([top])
        if exposed_to & readers != exposed_to:
            raise InputError(
                f"More users can read {top} than the data, and only its owner can change that. "
                "Use a folder of your own for this data."
            ) from None
    for path in top.rglob("*") if top.is_dir() else ():
        with contextlib.suppress(PermissionError, FileNotFoundError):  # the closed folder covers a colleague's file
            if not path.is_symlink():
                _take_permissions(path, readers)


@contextlib.contextmanager
def creating_restricted_files(workspace: Workspace) -> Iterator[None]:
    """For writing outside the closed folders: new files get no permission that `artifacts` lacks."""
    usual = os.umask(0o077)
    try:
        group = workspace.artifacts.stat().st_gid
        os.umask(usual | _readers_by_mode(workspace.artifacts).forbidden_bits(group))
        yield
    finally:
        os.umask(usual)


def _take_permissions(path: Path, readers: Readers) -> None:
    status = path.stat()
    if too_many := status.st_mode & readers.forbidden_bits(status.st_gid):
        path.chmod(stat.S_IMODE(status.st_mode) & ~too_many)


def _readers_by_mode(path: Path) -> Readers:
    """Who may read a file, or pass through a folder."""
    status = path.stat()
    group, others = (stat.S_IXGRP, stat.S_IXOTH) if stat.S_ISDIR(status.st_mode) else (stat.S_IRGRP, stat.S_IROTH)
    if not status.st_mode & group:
        return Readers()
    return EVERYONE if status.st_mode & others else Readers(groups=frozenset([status.st_gid]))


def _readers_through_parents(paths: Iterable[Path]) -> Readers:
    """Who may read all of these, given that they must also pass through each folder above them."""
    real_paths = {path.resolve() for path in paths}
    folders = {path.parent for path in real_paths}
    on_the_way = real_paths.union(folders, *(folder.parents for folder in folders))
    try:
        return functools.reduce(Readers.__and__, map(_readers_by_mode, on_the_way), EVERYONE)
    except PermissionError:  # a relative path works from inside a folder that is closed even to this user
        return Readers()
