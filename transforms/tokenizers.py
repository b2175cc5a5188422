"""The tokenisers by name."""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import tensorflow as tf
import tensorflow_transform as tft

from ..config.sections.text import TextSettings
from . import chars
from .text_batch import TextBatch
from .tokenizer import FIRST_UNKNOWN, IdRange, Tokenizer
from .vocabulary import Limits, learn_ids, read_vocabulary

if TYPE_CHECKING:
    from .subwords import Subwords

VOCABULARY_SETTINGS = {"min_count", "vocabulary_size"}


class WordTokenizer(Tokenizer):
    """Words and signs, from a vocabulary that the Transform learns."""

    name = "word"

    @property
    def used_settings(self) -> set[str]:
        return {"lowercase", "pretokenized", *VOCABULARY_SETTINGS}

    def split(self, texts: TextBatch) -> tf.RaggedTensor:
        return texts.words

    def encode(self, texts: TextBatch) -> tf.RaggedTensor:
        return _learned_ids(self, texts.words, texts)

    def id_range(self, transform_graph: str) -> IdRange:
        return _learned_range(self, transform_graph)


class CharTokenizer(Tokenizer):
    """Characters, from a learnt alphabet or from ASCII."""

    name = "char"

    @property
    def used_settings(self) -> set[str]:
        return {"alphabet"} if self.settings.alphabet == "ascii" else VOCABULARY_SETTINGS

    def split(self, texts: TextBatch) -> tf.RaggedTensor:
        return chars.split_chars(texts.raw)

    def encode(self, texts: TextBatch) -> tf.RaggedTensor:
        points = self.split(texts)
        if self.settings.alphabet == "ascii":
            return chars.ascii_ids(points)
        # The vocabulary holds code points, as its file could not hold a line break.
        return _learned_ids(self, points.with_values(tf.strings.as_string(points.values)), texts)

    def id_range(self, transform_graph: str) -> IdRange:
        if self.settings.alphabet == "ascii":
            return IdRange(chars.ASCII_SYMBOLS, has_unknown=False)
        return _learned_range(self, transform_graph)


class SubwordTokenizer(Tokenizer):
    """SentencePiece's byte-pair pieces. `subwords`, which loads TF Text, is imported only on use."""

    name = "subword"
    needs_text_ops = True

    model: str
    """SentencePiece's model, in base 64."""

    @classmethod
    def fit(cls, sample: Sequence[str], settings: TextSettings) -> Self:
        from .subwords import learn

        model = learn(sample, settings.subword_size, settings.lowercase)
        return cls(settings=settings, model=base64.b64encode(model).decode())

    @property
    def used_settings(self) -> set[str]:
        return {"lowercase", "subword_size"}

    def split(self, texts: TextBatch) -> tf.RaggedTensor:
        return self._subwords().encode(texts.raw)

    def encode(self, texts: TextBatch) -> tf.RaggedTensor:
        return tft.make_and_track_object(self._subwords).encode(texts.raw)

    def id_range(self, transform_graph: str) -> IdRange:
        return IdRange(self._subwords().size, has_unknown=False)

    def _subwords(self) -> "Subwords":
        from .subwords import Subwords

        return Subwords(base64.b64decode(self.model), self.settings.lowercase)


TOKENIZERS: dict[str, type[Tokenizer]] = {kind.name: kind for kind in (WordTokenizer, CharTokenizer, SubwordTokenizer)}


def _learned_ids(tokenizer: Tokenizer, tokens: tf.RaggedTensor, texts: TextBatch) -> tf.RaggedTensor:
    """Ids [batch, None] from a vocabulary that is learnt from these tokens."""
    settings = tokenizer.settings
    ids = learn_ids(tokens, texts, tokenizer.name, Limits(settings.min_count, settings.vocabulary_size))
    unknown_ids = FIRST_UNKNOWN + tf.strings.to_hash_bucket_fast(tokens.values, 2**48)
    return tokens.with_values(tf.where(ids > 0, ids, unknown_ids))


def _learned_range(tokenizer: Tokenizer, transform_graph: str) -> IdRange:
    return IdRange(1 + len(read_vocabulary(transform_graph, tokenizer.name).tokens), has_unknown=True)
