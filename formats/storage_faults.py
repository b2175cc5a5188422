"""Tells a wrong path or login, which the user must put right, from a fault of the storage, which may pass.

Only the second is worth another attempt, by a Beam runner, by Kubeflow or by the user.
"""

import errno
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO

from ..config.causes import causes
from ..config.errors import InputError, StorageError

_WRONG_PATH = {errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG}
_NOT_ALLOWED = {errno.EACCES, errno.EPERM, errno.EROFS}
_REFUSED_REQUEST = set(range(400, 500)) - {408, 429}
"""HTTP's statuses for a client's mistake, less those for a timeout and for too many requests."""


@contextmanager
def explaining(failure: str, advice: str) -> Iterator[None]:
    """For a block that only uses storage. `failure` says what could not be done, and `advice` what to check."""
    try:
        yield
    except (InputError, StorageError):
        raise
    except Exception as error:  # each store's client has errors of its own, and not all are OSErrors
        if getattr(error, "errno", None) == errno.EINVAL:  # a seek before the start, by which a parser tries a file
            raise
        reason = getattr(error, "strerror", None) or getattr(error, "message", None) or error
        if _is_users_mistake(error):
            raise InputError(f"{failure}: {reason}. {advice}") from error
        raise StorageError(f"{failure}: {reason}. The storage or the network failed, so try again.") from error


def reading(path: str) -> AbstractContextManager[None]:
    return explaining(f"Cannot read {path}", "Check the path and its permissions.")


class ExplainingReader(io.BufferedIOBase):
    """An open file whose failures are explained at once, so that no parser can take one for damage."""

    def __init__(self, stream: IO[bytes], path: str) -> None:
        self._stream, self._path = stream, path

    def read(self, size: int | None = -1) -> bytes:
        with reading(self._path):
            return self._stream.read(-1 if size is None else size)

    def readline(self, size: int | None = -1) -> bytes:
        with reading(self._path):
            return self._stream.readline(-1 if size is None else size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with reading(self._path):
            self._stream.seek(offset, whence)
            return self._stream.tell()

    def tell(self) -> int:
        return self._stream.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._stream.close()
        super().close()


def _is_users_mistake(error: BaseException) -> bool:
    if isinstance(error, ValueError):  # a malformed address
        return True
    for cause in causes(error):
        by_path = getattr(cause, "exception_details", None) or {}  # how Beam reports a failure of several paths
        if (
            getattr(cause, "errno", None) in _WRONG_PATH | _NOT_ALLOWED
            or getattr(cause, "code", None) in _REFUSED_REQUEST
            or "Credentials" in type(cause).__name__  # none were found; the clients that say so are optional imports
            or any(map(_is_users_mistake, by_path.values()))
        ):
            return True
    return False
