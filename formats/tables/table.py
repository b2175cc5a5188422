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
    """One file of any format, seen as rows and columns. It holds no open file, so it can be sent to a worker."""

    file: File
    settings: DataSettings

    fixed_columns: ClassVar[bool] = False
    """Whether the format itself says what is text and what is label, so that column settings do not apply."""
    may_lack_header: ClassVar[bool] = False
    """Whether `data.column_names` can stand in for a header row."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The columns' names, in order."""

    @abstractmethod
    def records(self, columns: list[int], span: Span) -> Records:
        """Read the rows of a span, taking the cells at the positions in `columns`."""

    def spans(self, size: int) -> Iterator[Span]:
        """Ranges of about `size` bytes that together hold each row once."""
        yield Span()

    def notes(self) -> list[str]:
        """Sentences for the user on any choice that was made in opening the file."""
        return []
