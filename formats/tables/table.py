"""What every format offers: named columns, and rows that can be read a span at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ...config.sections.data import DataSettings
from ..files import File
from ..lines import Span

Records = Iterator[tuple[int, Sequence[Any]]]
"""The line number and the wanted cells of each row."""


@dataclass
class Table(ABC):
    """Holds no open file, so that it can be sent to a worker."""

    file: File
    settings: DataSettings

    fixed_columns: ClassVar[bool] = False
    """Whether the format itself says what is text and what is label, so that column settings do not apply."""
    may_lack_header: ClassVar[bool] = False

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def records(self, columns: list[int], span: Span) -> Records: ...

    def spans(self, size: int) -> Iterator[Span]:
        """Ranges of about `size` bytes that together hold each row once."""
        yield Span()

    def notes(self) -> list[str]:
        return []
