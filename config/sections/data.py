"""Settings for reading and splitting texts."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from ..section import Section, with_entries_gathered

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Separator = Annotated[str, StringConstraints(min_length=1)]


class DataSettings(Section):
    encoding: str = "utf-8"
    """Encoding of text files, by any name that Python knows. It is never guessed."""
    text_column: str | list[str] | None = None
    """The column that holds the text, or a list of columns to join. By default it is found by its name."""
    label_column: str | list[str] | None = None
    """The column that holds the label, or several as a list or a pattern such as `is_*`. By default found by name."""
    id_column: str | list[str] | None = None
    """A column, or a list of columns, that `predict --input` copies to its output."""
    group_column: str | None = None
    """Rows that share this column's value, such as a customer, go to the same split."""
    time_column: str | None = None
    """A column of dates or of numbers. The latest rows are held out for validation and test."""
    time_format: str | None = None
    """The form of dates that could be read in two ways, in the codes of Python's `strptime`, as in `%d/%m/%Y`."""
    weight_column: str | None = None
    """A column that gives each row's weight in training. An empty cell counts as 1."""
    label_separator: Separator | list[Separator] | None = None
    """Splits a label cell into several labels, as `,` does in `joy,surprise`. A list gives several separators."""
    check_labels: bool = True
    """Split or refuse labels that look misread: joined, spelt in two ways, cut from the text, or all the same."""
    label_case: Literal["merge", "keep"] = "merge"
    """Labels that differ only in case are one class (`merge`), or stay apart (`keep`)."""
    label_map: dict[Label, Label | None] = Field({})
    """Renames, merges and retires labels, as in `{refund: billing, spam: null}`, and tells the gate of the change."""
    validation_share: float = Field(0.1, gt=0, lt=1)
    """The share of rows held out for early stopping and calibration, unless `--validation` gives them."""
    test_share: float = Field(0.1, gt=0, lt=1)
    """The share of rows held out for the gate, unless `--test` gives them."""
    column_names: list[str] | None = Field(None, min_length=1)
    """Names for the columns of a CSV, TSV or xlsx file that has no header row."""
    delimiter: str | None = Field(None, pattern=r'^[^"\r\n]$')
    """The character between cells. By default a comma, semicolon, tab or bar, whichever the header uses."""
    quoted: bool | None = None
    """Whether quotation marks enclose cells. By default they do, except in a TSV file that shows otherwise."""
    escape_character: str | None = Field(None, pattern=r'^[^"\r\n]$')
    """The character before a quotation mark that is part of a cell, such as Spark's backslash."""
    records_key: str | None = None
    """The dotted path to the list of records in a JSON object. By default, the only list that has texts."""
    sheet: str | None = None
    """The sheet of an xlsx workbook to read. By default, the only one that has the columns."""
    max_text_bytes: PositiveInt = 4_000_000
    """The longest text to accept in a row, in bytes of UTF-8."""
    max_classes: PositiveInt = 10_000
    """The most distinct labels to accept."""
    max_expansion: PositiveInt = 200
    """How many times its own size a compressed file may unpack to, beyond the first 64 MB."""

    @model_validator(mode="before")
    @classmethod
    def _gather_renames(cls, given: Any) -> Any:
        """Let `--set data.label_map.OLD=NEW` add one rename to the map."""
        return with_entries_gathered(given, "label_map")

    @model_validator(mode="after")
    def _check_splits(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave no rows to train on; their sum must be under 1")
        if self.group_column and self.time_column:
            raise ValueError("rows are split by group_column or by time_column; set only one of them")
        return self

    @property
    def text_columns(self) -> list[str]:
        return _as_list(self.text_column)

    @property
    def label_columns(self) -> list[str]:
        return _as_list(self.label_column)

    @property
    def label_separators(self) -> tuple[str, ...]:
        return tuple(_as_list(self.label_separator))

    @property
    def id_columns(self) -> list[str]:
        return _as_list(self.id_column)

    @property
    def other_columns(self) -> list[str]:
        """The columns that these settings name for anything but the text and the labels."""
        return [*self.id_columns, *filter(None, (self.group_column, self.time_column, self.weight_column))]


def _as_list(one_or_several: str | list[str] | None) -> list[str]:
    return [one_or_several] if isinstance(one_or_several, str) and one_or_several else list(one_or_several or [])
