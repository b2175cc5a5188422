"""Settings for a classifier's SavedModel."""

from typing import Annotated

from pydantic import ByteSize, Field

from ..section import Section


class ExportSettings(Section):
    max_size: Annotated[ByteSize, Field(gt=0)] | None = None
    """The most that a classifier's version may take on disk, such as `1MB` or `500KB`. `--max-size` sets it."""
