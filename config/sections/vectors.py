"""Settings for reading a file of pretrained word vectors."""

from pydantic import NonNegativeInt

from ..section import Section


class VectorSettings(Section):
    member: str | None = None
    """Which file to read from a zip of several: its name, or a unique part of its name, such as `100d`."""
    extra_words: NonNegativeInt = 50_000
    """How many words that the training texts lack the model also keeps, taken from the top of the file."""
    ngrams: NonNegativeInt = 50_000
    """If the vectors have subwords, how many n-grams the model keeps, to give unknown words a vector. 0 keeps none."""
    unit_length: bool = False
    """Scale every vector to length 1."""
