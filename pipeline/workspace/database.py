"""The workspace's ML Metadata database, which records every step and where its outputs are."""

import shlex
import sqlite3
from contextlib import closing
from typing import NoReturn

from ml_metadata.metadata_store.metadata_store import MetadataStore
from ml_metadata.proto import metadata_store_pb2 as mlmd

from ...config.errors import InputError
from .layout import Workspace


class DamagedDatabaseError(InputError):
    """The database cannot be read, and `textmill repair` is the way out."""


def connect(workspace: Workspace, *, create: bool = False) -> MetadataStore:
    """Check the database and open it. A missing one reads as empty, and is made only if `create` is set."""
    config = mlmd.ConnectionConfig()
    exists = workspace.metadata.exists() and workspace.metadata.stat().st_size > 0
    if exists:
        _check_pages(workspace)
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


def _check_pages(workspace: Workspace) -> None:
    """Have SQLite read the whole file, as ML Metadata would meet a bad page only halfway through some later run."""
    workspace.metadata.open("rb").close()  # SQLite would not say that it lacks the permission
    try:
        with closing(sqlite3.connect(workspace.metadata, timeout=60)) as connection:
            (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError(f"Cannot read {workspace.metadata}: {error}.") from None
        finding = str(error)
    if finding != "ok":
        _report_damage(workspace, finding)


def _report_damage(workspace: Workspace, finding: str) -> NoReturn:
    raise DamagedDatabaseError(
        f"The database {workspace.metadata} is damaged ({finding.splitlines()[-1][:100]}). "
        f"Run `textmill repair {shlex.quote(str(workspace.root))}` to start a new one. Every published version stays; "
        "the list of runs and the reusable steps are lost."
    ) from None
