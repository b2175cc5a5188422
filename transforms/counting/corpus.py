"""The analyzer of a corpus. In one pass over the text, it finds the words and the phrases that get ids."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import apache_beam as beam
import tensorflow as tf
import tensorflow_transform.beam as tft_beam

from ...config.nodes import CorpusTransformConfig
from ...config.word_pattern import PHRASE_JOINER
from ..text_batch import TextBatch
from ..vocabulary import HEADER, TOKEN_COLUMNS, Limits, count_tokens, learn_files, look_up, write_lines
from .phrases import NO_PHRASE, PAIR_COLUMNS, PHRASES, count_pairs, find_phrases, join_phrases, write_phrases
from .tally import Count, Tally

UNKNOWN = -1
"""The id of a word outside the vocabulary."""


class Known(NamedTuple):
    """What earlier vectors have. It gets ids however seldom this corpus has it."""

    words: Sequence[str]
    phrases: Sequence[tuple[str, str]]


NOTHING_KNOWN = Known((), ())


def corpus_ids(texts: TextBatch, config: CorpusTransformConfig, known: Known) -> tf.Tensor:
    """Learn the vocabulary, and give each word of the texts an id [words]: from 1 up, or UNKNOWN, or JOINED."""
    columns, places = count_tokens(texts.words, texts)
    stand_ins = [HEADER + b"\t0"]
    if config.phrase_threshold:
        columns += count_pairs(texts, places, word_hashes=columns[TOKEN_COLUMNS.get_field_index("hash")])
        stand_ins.append(b"%s\t%d" % NO_PHRASE)
    words_file, *phrases_file = learn_files(columns, _Analyzer(config, known), stand_ins, "word")
    ids = look_up(texts.words.values, words_file)
    return join_phrases(texts.words.with_values(ids), *phrases_file) if phrases_file else ids


class _Analyzer(tft_beam.experimental.PTransformAnalyzer):
    """From batches of TOKEN_COLUMNS, followed by any PAIR_COLUMNS, to the path of the vocabulary and of any phrases."""

    def __init__(self, config: CorpusTransformConfig, known: Known) -> None:
        super().__init__()
        self.config, self.known = config, known

    def expand(self, batches: beam.PCollection) -> tuple[beam.PCollection, ...]:
        kinds = [TOKEN_COLUMNS, PAIR_COLUMNS] if self.config.phrase_threshold else [TOKEN_COLUMNS]
        counts = beam.combiners.TupleCombineFn(*(Count(columns, self.base_temp_dir) for columns in kinds))
        paths = (
            batches
            | "Divide" >> beam.Map(lambda batch: (batch[: len(TOKEN_COLUMNS)], batch[len(TOKEN_COLUMNS) :]))
            | beam.CombineGlobally(counts)
            | beam.Map(_write_files, self.base_temp_dir, self.config, self.known)
        )
        return tuple(paths | f"Path {place}" >> beam.Map(_item, place) for place in range(len(kinds)))


def _write_files(tallies: Sequence[Tally], folder: str, config: CorpusTransformConfig, known: Known) -> list[str]:
    """Write the vocabulary, and any phrases. A word's count is from before the joining, and a phrase has none."""
    limits = Limits(config.min_count, keep_private=config.min_count == 1)
    words, total = limits.choose(tallies[0])
    pairs = [(_as_token(first), _as_token(second)) for first, second in known.phrases]
    if config.phrase_threshold:
        pairs += find_phrases(tallies[1], words, total, limits, config.phrase_threshold)
    phrases = {pair: PHRASE_JOINER.encode().join(pair) for pair in pairs}

    counts = {HEADER: total} | dict(zip(words["token"].to_pylist(), words["count"].to_pylist(), strict=True))
    for token in (*map(_as_token, known.words), *(word for pair in phrases for word in pair), *phrases.values()):
        counts.setdefault(token, 0)
    paths = [write_lines(f"{folder}/word", counts.items())]
    if config.phrase_threshold:
        ids = {token: line for line, token in enumerate(counts)}
        phrase_ids = [(ids[first], ids[second], ids[phrase]) for (first, second), phrase in phrases.items()]
        paths.append(write_phrases(f"{folder}/{PHRASES}", phrase_ids))
    return paths


def _as_token(word: str) -> bytes:
    return unicodedata.normalize("NFD", word).encode()


def _item(items: list[str], place: int) -> str:
    return items[place]
