"""Settings for training word vectors."""

from pydantic import PositiveInt

from .section import Section


class Word2VecSettings(Section):
    dim: PositiveInt = 100
    """Numbers in each vector."""
    min_count: PositiveInt = 5
    """Words that occur less often are left out."""
