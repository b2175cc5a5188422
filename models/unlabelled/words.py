"""The words of texts, and those that set some texts apart from the rest."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import tensorflow as tf

from ...transforms.words import split_words
from .similarity import READ_CHARACTERS, TEXTS_PER_CALL

LEAST_HOLDERS = 2


def words_of(texts: Sequence[str], lowercase: bool = True, pretokenized: bool = False) -> Iterator[list[bytes]]:
    """The tokens at the start of each text, spelt as an export's vocabulary has them."""
    for start in range(0, len(texts), TEXTS_PER_CALL):
        beginnings = [text[:READ_CHARACTERS] for text in texts[start : start + TEXTS_PER_CALL]]
        yield from split_words(tf.constant(beginnings, tf.string), lowercase, pretokenized).to_list()


def holders_of(word_lists: Iterable[Iterable[bytes]]) -> Counter[bytes]:
    """How many of the texts have each word."""
    return Counter(word for words in word_lists for word in dict.fromkeys(words))


def telling_words(
    holders: Counter[bytes], texts: int, usual: Counter[bytes], usual_texts: int, count: int
) -> list[str]:
    """The words that are common in some texts and rarer in the usual ones. Both counters are from `holders_of`."""
    weights = {}
    for word, holding in holders.items():
        share, usual_share = holding / texts, (usual[word] + 1) / (usual_texts + 1)
        spelt = unicodedata.normalize("NFC", word.decode(errors="replace"))
        if holding >= LEAST_HOLDERS and share > usual_share and spelt[0].isalnum():
            weights[spelt] = share * math.log(share / usual_share) ** 2
    return sorted(weights, key=lambda word: -weights[word])[:count]
