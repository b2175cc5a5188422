"""Settings for reading and splitting texts."""

from .section import Section


class DataSettings(Section):
    encoding: str = "utf-8"
    """Encoding of text files."""
    text_column: str | None = None
    """The column that holds the text."""
    label_column: str | None = None
    """The column that holds the label."""
