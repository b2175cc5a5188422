"""Which encoder `--encoder auto` stands for."""

from collections.abc import Sequence
from typing import NamedTuple

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS


class Choice(NamedTuple):
    name: str
    revision: str
    """The commit that the benchmarks were run with."""
    reason: str


ENGLISH = Choice("intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52", "The texts are in English. ")
ENGLISH_INTENTS = Choice(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "The texts are in English, and have many classes. ",
)
MULTILINGUAL = Choice(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "The texts are not all in English. ",
)

WORD = regex.compile(r"\p{Han}|\p{L}+")
WORDS_READ = 100
LEAST_WORDS_TO_JUDGE = 6
COMMON_IN_OTHER_LANGUAGES = (
    "a also am an as at con de do for had he her i in is me no of on or over per so to un was we"
)
STOP_WORDS = ENGLISH_STOP_WORDS - set(COMMON_IN_OTHER_LANGUAGES.split())
LEAST_STOP_WORD_SHARE = 0.08
"""About a third of the words of English prose are among them, and hardly any of those of other languages."""
MOST_FOREIGN_SHARE = 0.15
MANY_CLASSES = 20


def are_intents(classes: int, multi_label: bool) -> bool:
    """Whether there are so many classes that they are, as a rule, intents or topics and not tones."""
    return classes >= MANY_CLASSES and not multi_label


def choose_encoder(texts: Sequence[str], classes: int, multi_label: bool) -> Choice:
    """An English encoder for texts that are clearly English. The multilingual one reads English too, less well."""
    if not _are_english(texts):
        return MULTILINGUAL
    # On intents MiniLM beats E5 at half the cost. On tone it is far worse.
    return ENGLISH_INTENTS if are_intents(classes, multi_label) else ENGLISH


def _are_english(texts: Sequence[str]) -> bool:
    word_lists = [words for text in texts if (words := WORD.findall(text[: WORDS_READ * 10].lower())[:WORDS_READ])]
    all_words = [word for words in word_lists for word in words]
    if not all_words or _stop_word_share(all_words) < LEAST_STOP_WORD_SHARE:
        return False
    return sum(map(_is_foreign, word_lists)) <= MOST_FOREIGN_SHARE * len(word_lists)


def _is_foreign(words: list[str]) -> bool:
    is_other_script = 2 * sum(word.isascii() for word in words) < len(words)
    return is_other_script or (len(words) >= LEAST_WORDS_TO_JUDGE and _stop_word_share(words) < LEAST_STOP_WORD_SHARE)


def _stop_word_share(words: list[str]) -> float:
    return sum(word in STOP_WORDS for word in words) / len(words)
