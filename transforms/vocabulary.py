"""Vocabularies as tf.Transform analyzers. Counting within each batch first is four times faster than tft.vocabulary.

An export carries its vocabulary in a readable file. A token that only one text holds may be a name or a card number,
so it is called private here, and is left out.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform import tf_utils

from .counting.tally import HASHES, SEVERAL_TEXTS, Count, Tally, count_in_batch
from .ngrams import row_of_each_value
from .text_batch import TextBatch

HEADER = "<all\N{NO-BREAK SPACE}tokens>".encode()
"""The file's first line counts every token. No text yields this token, so its id, 0, is free for padding."""
TOKEN_COLUMNS = pa.schema({"token": pa.large_binary()} | dict.fromkeys(["hash", "count", "only_text"], pa.int64()))


@dataclass(frozen=True)
class Vocabulary:
    """The tokens that have ids, from 1 up, and how often each occurs in the training texts."""

    tokens: list[str]
    """In NFC, commonest first. A corpus's phrases, and the words known before it, follow its own words."""
    counts: np.ndarray
    """[tokens]."""
    total: int
    """Every token of the texts, including those that were not kept."""


@dataclass(frozen=True)
class Limits:
    """Which tokens get an id."""

    min_count: int
    size: int | None = None
    keep_private: bool = False

    def admitted(self, totals: pa.Table) -> pa.Table:
        """The rows of a Tally's totals that are common enough, and not private."""
        common = totals.filter(pc.greater_equal(totals["count"], self.min_count))
        return common if self.keep_private else common.filter(pc.equal(common["only_text"], SEVERAL_TEXTS))

    def choose(self, tally: Tally) -> tuple[pa.Table, int]:
        """The rows of the tokens to keep, commonest first, and the count of all tokens."""
        kept, total = TOKEN_COLUMNS.empty_table(), 0
        for totals in tally.totals():
            total += int(totals["count"].to_numpy().sum())
            kept = pa.concat_tables([kept, self.admitted(totals)])
            if self.size:
                kept = _commonest_first(kept)[: self.size]
        return _commonest_first(kept), total


def learn_ids(tokens: tf.RaggedTensor, texts: TextBatch, name: str, limits: Limits) -> tf.Tensor:
    """Learn a vocabulary from the texts' tokens [batch, None], and give each token's id [n]: from 1 up, else -1."""
    columns, _ = count_tokens(tokens, texts)
    (path,) = learn_files(columns, _WriteVocabulary(name, limits), [HEADER + b"\t0"], name)
    return look_up(tokens.values, path)


def count_tokens(tokens: tf.RaggedTensor, texts: TextBatch) -> tuple[list[tf.Tensor], tf.Tensor]:
    """TOKEN_COLUMNS for the distinct tokens of a batch, and each token's place among them [n]."""
    text_hashes = tf.gather(texts.hashes, row_of_each_value(tokens))
    distinct, places, counts, only_texts = count_in_batch(tokens.values, text_hashes)
    return [distinct, tf.strings.to_hash_bucket_fast(distinct, HASHES), counts, only_texts], places


def learn_files(
    inputs: list[tf.Tensor], analyzer: beam.PTransform, stand_ins: list[bytes], name: str
) -> tuple[tf.Tensor, ...]:
    """The paths of the files that an analyzer writes. Until it has run, they hold the `stand_ins`."""
    files = len(stand_ins)
    return tft.experimental.ptransform_analyzer(inputs, analyzer, [tf.string] * files, [[]] * files, stand_ins, name)


def look_up(keys: tf.Tensor, path: tf.Tensor, column: int = tf.lookup.TextFileIndex.LINE_NUMBER) -> tf.Tensor:
    """The number of the line that starts with each key [n], or else another `column` of it. -1 if there is none."""

    def make_table(path: tf.Tensor) -> tf.lookup.StaticHashTable:
        return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(path, keys.dtype, 0, tf.int64, column), -1)

    # tf.Transform's own look-up cannot read such files. This call is not public, but nothing else makes a table that
    # the export tracks. setup.py pins the library.
    return tft.apply_vocabulary(
        keys, path, lookup_fn=lambda keys, path: tf_utils.construct_and_lookup_table(make_table, path, keys)
    )


def write_lines(path: str, lines: Iterable[tuple[bytes, int]]) -> str:
    """Write a file for `look_up`, with a key, a tab and a number on each line. Returns its path."""
    tf.io.gfile.makedirs(path.rpartition("/")[0])
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(b"".join(b"%s\t%d\n" % line for line in lines))
    return path


def read_lines(transform_graph: str, name: str) -> tuple[list[str], np.ndarray]:
    """The keys, in NFC, and the numbers that `write_lines` wrote."""
    with tf.io.gfile.GFile(tft.TFTransformOutput(transform_graph).vocabulary_file_by_name(name), "rb") as file:
        fields = unicodedata.normalize("NFC", file.read().decode()).replace("\n", "\t").split("\t")[:-1]
    return fields[::2], np.array(fields[1::2], np.int64)


def read_vocabulary(transform_graph: str, name: str = "word") -> Vocabulary:
    """The vocabulary of this name."""
    tokens, counts = read_lines(transform_graph, name)
    return Vocabulary(tokens[1:], counts[1:], total=int(counts[0]))


def read_alphabet(transform_graph: str) -> str:
    """The `char` tokeniser's learned characters, in the order of their ids."""
    return "".join(chr(int(point)) for point in read_vocabulary(transform_graph, "char").tokens)


class _WriteVocabulary(tft_beam.experimental.PTransformAnalyzer):
    def __init__(self, name: str, limits: Limits) -> None:
        super().__init__()
        self.name, self.limits = name, limits

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        tally = batches | beam.CombineGlobally(Count(TOKEN_COLUMNS, self.base_temp_dir))
        return tally | beam.Map(_write, f"{self.base_temp_dir}/{self.name}", self.limits)


def _write(tally: Tally, path: str, limits: Limits) -> str:
    kept, total = limits.choose(tally)
    return write_lines(path, [(HEADER, total), *zip(kept["token"].to_pylist(), kept["count"].to_pylist(), strict=True)])


def _commonest_first(tokens: pa.Table) -> pa.Table:
    return tokens.sort_by([("count", "descending"), ("token", "ascending")])
