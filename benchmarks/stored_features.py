"""Rows with features like the Transform's, for benchmarks of the trainer alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
from short_texts import Rows

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.builder import NetworkBuilder
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import TokenRows
from textmill.models.classifiers.training.rows import LabelledRows
from textmill.transforms.feature_graph import TEXTS_SPEC, with_features
from textmill.transforms.ngrams import ngram_features
from textmill.transforms.text_batch import TextBatch
from textmill.transforms.tokenizer import IdRange

WORD_IDS, MOST_WORDS = 50_000, 64
TEXTS_PER_CALL, ROW_GROUP_ROWS = 512, 4096
ON_SMALL_DATA, ON_LARGE_DATA = {"word_ngrams": 2, "char_ngrams": 5}, {"word_ngrams": 3}
"""The n-grams that a default run takes of short texts."""


def builder_for(rows: Rows, longest_ngrams: Mapping[str, int]) -> NetworkBuilder:
    task = Task.of(Counter(label for _, label in rows), False, ClassifierSettings())
    return NetworkBuilder(task, TokenRows.without_vectors("word", IdRange(WORD_IDS, False)), list(longest_ngrams), 0)


def store(rows: Rows, labels: Sequence[str], longest_ngrams: Mapping[str, int], file: Path) -> LabelledRows:
    """Write the rows' features to a Parquet file, and read them from there. A word's id is a hash, to spare a pass."""

    @tf.function(input_signature=[TEXTS_SPEC], autograph=False)
    def features_of(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
        batch = TextBatch(texts, lowercase=True)
        ids = batch.words.with_values(1 + tf.strings.to_hash_bucket_fast(batch.words.values, WORD_IDS - 1))
        return {"word": ids[:, :MOST_WORDS], **ngram_features(batch, longest_ngrams)}

    texts, row_labels = [text for text, _ in rows], [[label] for _, label in rows]
    table = pa.table({"text": texts, "labels": row_labels, "weight": np.ones(len(rows), np.float32)})
    batches = (with_features(batch, features_of, wide=["word"]) for batch in table.to_batches(TEXTS_PER_CALL))
    pq.write_table(pa.Table.from_batches(batches), file, ROW_GROUP_ROWS, compression="none", use_dictionary=False)
    return LabelledRows(
        lambda columns: map(pa.table, pq.ParquetFile(file).iter_batches(ROW_GROUP_ROWS, columns=columns)), labels
    )
