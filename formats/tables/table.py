"""What every format offers: named columns, and rows that can be read a span at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ...config.sections.data import DataSettings
from ..files import File
from ..lines import Span

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

Records = Iterator[tuple[int, Sequence[Any]]]
"""The line number and the wanted cells of each row."""
SAMPLED_ROWS = 200
_SEARCHED_ROWS = 20_000
"""How far to look for rows to sample, since labels may be few and far down."""


class Block(NamedTuple):
    """Many rows at once."""

    lines: "np.ndarray"
    """[rows]: the number of each row's first line."""
    cells: "pa.RecordBatch"
    """Every column of the table, as text."""
    rest: Span
    """What is left of the span after these rows."""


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

    @property
    def nested(self) -> Collection[str]:
        """Those of `names` that are dotted paths to fields inside other columns."""
        return ()

    @abstractmethod
    def records(self, columns: list[int], span: Span) -> Records:
        """Read the rows of a span, taking the cells at the positions in `columns`."""

    def blocks(self, span: Span) -> Iterator[Block]:
        """As many of a span's first rows as the format can read in bulk. `records` gives the same, and the rest."""
        return iter(())

    def sample(self, text: int, columns: list[int]) -> list[Sequence[Any]]:
        """The cells in `columns` of the first rows that fill any of them. `text` is the column of texts."""
        records = islice(self.records([text, *columns], Span()), _SEARCHED_ROWS)
        return filled_rows(cells[1:] for _, cells in records)

    def spans(self, size: int) -> Iterator[Span]:
        """Ranges of about `size` bytes that together hold each row once."""
        yield Span()

    def notes(self) -> list[str]:
        """Sentences for the user on any choice that was made in opening the file."""
        return []


def filled_rows(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    """The first SAMPLED_ROWS rows that are not empty."""
    return list(islice((row for row in rows if any(cell not in (None, "", [], {}) for cell in row)), SAMPLED_ROWS))


def as_text(cell: Any) -> str:
    """A cell of any type as the text that its writer meant."""
    if type(cell) is str:
        return cell
    if cell is None or cell != cell:  # NaN is how pandas writes a missing value
        return ""
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():  # one missing value turns a column of integers into floats
        return str(int(cell))
    if isinstance(cell, list | dict | tuple):
        raise ValueError(f"a cell holds {'an object' if isinstance(cell, dict) else 'a list'} in place of a text")
    return str(cell)
