"""The workspace's ML Metadata database, which records every step and where its outputs are."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NoReturn

from ml_metadata.metadata_store.metadata_store import MetadataStore
from ml_metadata.proto import metadata_store_pb2 as mlmd

from ...config.errors import InputError
from .layout import Workspace

NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL")
"""SQLite's errors that say nothing of the file's contents."""


class DamagedDatabaseError(InputError):
    """The database cannot be read, and `textmill repair` is the way out."""


def connect(workspace: Workspace, *, create: bool = False) -> MetadataStore:
    """Check the database and open it. A missing one reads as empty, and is made only if `create` is set."""
    config = mlmd.ConnectionConfig()
    exists = workspace.metadata.exists() and workspace.metadata.stat().st_size > 0
    if exists:
        _check_contents(workspace)
    elif create:
        workspace.metadata.touch()  # SQLite would deny a group the right to write, whatever the umask
    if exists or create:
        config.sqlite.filename_uri = str(workspace.metadata)
    else:
        config.fake_database.SetInParent()
    try:
        return MetadataStore(config)
    except RuntimeError as error:
        if "subset of tables" not in str(error):
            raise
        _report_damage(workspace, "it has lost a table")


def _check_contents(workspace: Workspace) -> None:
    """Read the whole file, as ML Metadata would meet the damage only halfway through some later run."""
    workspace.metadata.open("rb").close()  # SQLite would not say that it lacks the permission
    try:
        with closing(sqlite3.connect(workspace.metadata, timeout=60)) as connection:
            (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            # That checks the pages but not the text in them, which fails to decode, or holds zeros, if overwritten.
            if finding == "ok" and any("\0" in text for text in _texts(connection)):
                finding = "a record is overwritten"
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorname", "")  # only SQLite's own errors have one
        if code.startswith(NOT_DAMAGE):
            raise InputError(f"Cannot read {workspace.metadata}: {error}.") from None
        finding = "a record is overwritten" if code in ("", "SQLITE_ERROR") else "SQLite cannot read it"
    if finding != "ok":
        _report_damage(workspace, finding.splitlines()[-1])


def _texts(connection: sqlite3.Connection) -> Iterator[str]:
    """Every text cell of every table."""
    tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    for table in ("sqlite_master", *tables):
        for row in connection.execute(f"SELECT * FROM `{table}`"):
            yield from (cell for cell in row if isinstance(cell, str))


def _report_damage(workspace: Workspace, finding: str) -> NoReturn:
    raise DamagedDatabaseError(
        f"The database {workspace.metadata} is damaged ({finding}). "
        f"Run `textmill repair {shlex.quote(str(workspace.root))}` to start a new one. Every published version stays; "
        "the list of runs and the reusable steps are lost."
    ) from None
