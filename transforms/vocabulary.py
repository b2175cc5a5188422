"""Vocabularies as tf.Transform analyzers. Counting within each batch first is four times faster than tft.vocabulary.

An export carries its vocabulary in a readable file. A token that only one text holds may be a name or a card number,
so it is called private here, and is left out.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import apache_beam as beam
import numpy as np
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform import tf_utils

from .ngrams import row_of_each_value
from .text_batch import TextBatch

HEADER = b"<all>"
"""The file's first line counts every token. No text yields this token, so its id, 0, is free for padding."""

SEVERAL_TEXTS = -1
"""Stands in place of the hash of the one text that holds a token."""


@dataclass(frozen=True)
class Vocabulary:
    """The tokens that have ids, from 1 up, and how often each occurs in the training texts."""

    tokens: list[str]
    """In NFC, commonest first."""
    counts: np.ndarray
    """[tokens]."""
    total: int
    """Every token of the texts, including those that were not kept."""


def learn_ids(
    tokens: tf.RaggedTensor,
    texts: TextBatch,
    name: str,
    min_count: int,
    size: int | None = None,
    keep_private: bool = False,
) -> tf.Tensor:
    """Learn a vocabulary from the texts' tokens [batch, None], and give each token's id [n]: from 1 up, else -1."""
    distinct, places, counts = tf.unique_with_counts(tokens.values, out_idx=tf.int64)
    text_of_token = tf.gather(texts.hashes, row_of_each_value(tokens))
    lowest = tf.math.unsorted_segment_min(text_of_token, places, tf.size(distinct))
    highest = tf.math.unsorted_segment_max(text_of_token, places, tf.size(distinct))
    only_texts = tf.where(lowest == highest, lowest, SEVERAL_TEXTS)  # [distinct]
    (path,) = tft.experimental.ptransform_analyzer(
        [distinct, counts, only_texts],
        _WriteVocabulary(name, _Limits(min_count, size, keep_private)),
        output_dtypes=[tf.string],
        output_shapes=[[]],
        output_asset_default_values=[HEADER + b"\t0"],
        name=name,
    )
    return tft.apply_vocabulary(tokens.values, path, lookup_fn=_look_up)


def read_vocabulary(transform_graph: str, name: str = "word") -> Vocabulary:
    """The vocabulary of this name. Its file has a token, a tab and a count on each line."""
    with tf.io.gfile.GFile(tft.TFTransformOutput(transform_graph).vocabulary_file_by_name(name), "rb") as file:
        fields = unicodedata.normalize("NFC", file.read().decode()).replace("\n", "\t").split("\t")[:-1]
    tokens, counts = fields[::2], np.array(fields[1::2], np.int64)
    return Vocabulary(tokens[1:], counts[1:], total=int(counts[0]))


def read_alphabet(transform_graph: str) -> str:
    """The `char` tokeniser's learned characters, in the order of their ids."""
    return "".join(chr(int(point)) for point in read_vocabulary(transform_graph, "char").tokens)


def _look_up(tokens: tf.Tensor, path: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each token's line in the file, and the table's size. tf.Transform's own look-up cannot read the counts."""

    def make_table(path: tf.Tensor) -> tf.lookup.StaticHashTable:
        lines = tf.lookup.TextFileInitializer(path, tf.string, 0, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER)
        return tf.lookup.StaticHashTable(lines, -1)

    # Not public, but nothing else makes a table that the export tracks. setup.py pins the library.
    return tf_utils.construct_and_lookup_table(make_table, path, tokens)


@dataclass
class _Tally:
    counts: Counter[bytes] = field(default_factory=Counter)
    only_texts: dict[bytes, int] = field(default_factory=dict)
    """For each token, the hash of the one text that holds it, or SEVERAL_TEXTS."""

    def add(self, counts: dict[bytes, int], only_texts: Iterable[tuple[bytes, int]]) -> None:
        self.counts.update(counts)
        known = self.only_texts
        for token, text in only_texts:
            if known.setdefault(token, text) != text:
                known[token] = SEVERAL_TEXTS


class _Count(beam.CombineFn):
    def create_accumulator(self) -> _Tally:
        return _Tally()

    def add_input(self, tally: _Tally, batch: tuple[np.ndarray, np.ndarray, np.ndarray]) -> _Tally:
        tokens, counts, only_texts = (column.tolist() for column in batch)
        tally.add(dict(zip(tokens, counts, strict=True)), zip(tokens, only_texts, strict=True))
        return tally

    def merge_accumulators(self, tallies: Iterable[_Tally]) -> _Tally:
        merged = _Tally()
        for tally in tallies:
            merged.add(tally.counts, tally.only_texts.items())
        return merged

    def extract_output(self, tally: _Tally) -> _Tally:
        return tally


@dataclass(frozen=True)
class _Limits:
    min_count: int
    size: int | None
    keep_private: bool


class _WriteVocabulary(tft_beam.experimental.PTransformAnalyzer):
    def __init__(self, name: str, limits: _Limits) -> None:
        super().__init__()
        self.name, self.limits = name, limits

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        path = f"{self.base_temp_dir}/{self.name}"
        return batches | beam.CombineGlobally(_Count()) | beam.Map(_write, path, self.limits)


def _write(tally: _Tally, path: str, limits: _Limits) -> str:
    kept = [
        (token, count)
        for token, count in tally.counts.items()
        if count >= limits.min_count and (limits.keep_private or tally.only_texts[token] == SEVERAL_TEXTS)
    ]
    kept.sort(key=lambda entry: (-entry[1], entry[0]))
    lines = [(HEADER, tally.counts.total()), *kept[: limits.size]]
    tf.io.gfile.makedirs(path.rpartition("/")[0])
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(b"".join(b"%s\t%d\n" % line for line in lines))
    return path
