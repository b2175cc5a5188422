"""Settings for turning text into ids."""

from typing import Literal

from pydantic import Field, PositiveInt

from ..section import Section

TokenizerName = Literal["word", "char", "subword"]


class TextSettings(Section):
    tokenizer: TokenizerName | None = None
    """How a network's text is cut up. By default `char` for `bilstm`, else `word`."""
    lowercase: bool = True
    """Lower the case of words, subwords and n-grams. The `char` tokeniser always keeps it."""
    pretokenized: bool = False
    """Split words only at white space, so that `new_york`, `covid-19` and `c++` stay whole. So does `good,`."""
    vocabulary_size: PositiveInt = 50_000
    """The most words or characters to keep, commonest first."""
    min_count: PositiveInt = 1
    """Words or characters that occur less often in the training texts count as unknown. So, always, do those that
    only one text holds, as the export lists its vocabulary."""
    subword_size: int = Field(8000, ge=300)
    """The number of subwords to aim for."""
    alphabet: Literal["learned", "ascii"] = "learned"
    """The `char` tokeniser's symbols: those of the training texts, or code point + 1 for ASCII."""
    max_length: PositiveInt | None = None
    """Tokens that a network reads of each text. By default enough for 99% of the training texts, but at most 16 times
    the median text, and within 64 to 2,048."""
    word_ngrams: int = Field(2, ge=1, le=5)
    """The longest run of words that `ngram` weighs."""
    char_ngrams: int | None = Field(None, ge=0, le=8)
    """The longest run of characters that `ngram` weighs. By default 5, or 0 if the median text has over 500
    characters. On large data with few rare words, the default gives way to runs of three words."""
