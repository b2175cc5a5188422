"""Vocabularies as tf.Transform analyzers. Counting within each batch first is four times faster than tft.vocabulary."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import apache_beam as beam
import numpy as np
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform import tf_utils

FIRST_UNKNOWN = 2**32
HEADER = b"<all>"
"""The file's first line counts every token. No text yields this token, so its id, 0, is free for padding."""


@dataclass(frozen=True)
class Vocabulary:
    tokens: list[str]
    """In NFC, commonest first."""
    counts: np.ndarray
    total: int
    """Every token of the texts, those too rare to be kept as well."""


def learn_ids(tokens: tf.Tensor, name: str, min_count: int, size: int | None = None) -> tf.Tensor:
    """The id of each token [n]: from 1 up in the vocabulary, else -1."""
    distinct, _, counts = tf.unique_with_counts(tokens, out_idx=tf.int64)
    (path,) = tft.experimental.ptransform_analyzer(
        [distinct, counts], _WriteVocabulary(name, min_count, size), [tf.string], [[]], [HEADER + b"\t0"], name=name
    )
    return tft.apply_vocabulary(tokens, path, lookup_fn=_look_up)


def unknown_ids(tokens: tf.Tensor) -> tf.Tensor:
    """An id of its own for a token outside the vocabulary, under which a model may hold a pretrained vector."""
    return FIRST_UNKNOWN + tf.strings.to_hash_bucket_fast(tokens, 2**48)


def read_vocabulary(transform_graph: str, name: str = "word") -> Vocabulary:
    with tf.io.gfile.GFile(tft.TFTransformOutput(transform_graph).vocabulary_file_by_name(name), "rb") as file:
        fields = unicodedata.normalize("NFC", file.read().decode()).replace("\n", "\t").split("\t")[:-1]
    counts = np.array(fields[1::2], np.int64)
    return Vocabulary(fields[2::2], counts[1:], int(counts[0]))


def read_alphabet(transform_graph: str) -> str:
    """The learned characters in the order of their ids. The file holds code points, as it cannot hold a line break."""
    return "".join(chr(int(point)) for point in read_vocabulary(transform_graph, "char").tokens)


def _look_up(tokens: tf.Tensor, path: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    def make_table(path: tf.Tensor) -> tf.lookup.StaticHashTable:
        lines = tf.lookup.TextFileInitializer(path, tf.string, 0, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER)
        return tf.lookup.StaticHashTable(lines, -1)

    return tf_utils.construct_and_lookup_table(make_table, path, tokens)


class _Count(beam.CombineFn):
    def create_accumulator(self) -> Counter[bytes]:
        return Counter()

    def add_input(self, total: Counter[bytes], batch: tuple[np.ndarray, np.ndarray]) -> Counter[bytes]:
        total.update(dict(zip(batch[0].tolist(), batch[1].tolist(), strict=True)))
        return total

    def merge_accumulators(self, totals: Iterable[Counter[bytes]]) -> Counter[bytes]:
        merged: Counter[bytes] = Counter()
        for total in totals:
            merged.update(total)
        return merged

    def extract_output(self, total: Counter[bytes]) -> Counter[bytes]:
        return total


class _WriteVocabulary(tft_beam.experimental.PTransformAnalyzer):
    def __init__(self, name: str, min_count: int, size: int | None) -> None:
        super().__init__()
        self.name, self.min_count, self.size = name, min_count, size

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        path = f"{self.base_temp_dir}/{self.name}"
        return batches | beam.CombineGlobally(_Count()) | beam.Map(_write, path, self.min_count, self.size)


def _write(counts: Counter[bytes], path: str, min_count: int, size: int | None) -> str:
    kept = sorted((-count, token) for token, count in counts.items() if count >= min_count)[:size]
    tf.io.gfile.makedirs(path.rpartition("/")[0])
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(b"".join(b"%s\t%d\n" % (token, -count) for count, token in [(-counts.total(), HEADER), *kept]))
    return path
