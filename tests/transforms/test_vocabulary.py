import functools

import apache_beam as beam
import pyarrow as pa
import pytest
import tensorflow_transform.beam as tft_beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.public import tfxio

from textmill.config.nodes import CorpusTransformConfig
from textmill.transforms.preprocessing import for_corpus
from textmill.transforms.vocabulary import read_vocabulary

BATCHES = [
    ["here here", "here apart", "repeated repeated repeated", "copied copied"],
    ["COPIED copied", "apart", "single"],
]


@pytest.mark.parametrize(
    ("min_count", "kept"),
    [(2, {"here": 3, "apart": 2}), (1, {"copied": 4, "here": 3, "repeated": 3, "apart": 2, "single": 1})],
)
def test_a_corpus_word_needs_two_different_texts_in_any_batches_unless_every_word_is_asked_for(
    min_count, kept, tmp_path
):
    text = schema_pb2.Feature(name="text", type=schema_pb2.BYTES, presence={"min_fraction": 1}, shape={})
    adapter = tfxio.TFExampleBeamRecord("in_memory", schema=schema_pb2.Schema(feature=[text])).TensorAdapterConfig()
    lists = pa.large_list(pa.large_binary())
    batches = [pa.record_batch({"text": pa.array([[text] for text in texts], lists)}) for texts in BATCHES]
    function = functools.partial(for_corpus, config=CorpusTransformConfig(lowercase=True, min_count=min_count))
    with beam.Pipeline("FnApiRunner") as pipeline, tft_beam.Context(str(tmp_path / "scratch")):
        analysed = (pipeline | beam.Create(batches), adapter) | tft_beam.AnalyzeDataset(function)
        analysed | tft_beam.WriteTransformFn(str(tmp_path))
    vocabulary = read_vocabulary(str(tmp_path))
    assert list(zip(vocabulary.tokens, vocabulary.counts, strict=True)) == list(kept.items())
    assert vocabulary.total == 13
