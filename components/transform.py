"""TFX's Transform with an executor that stays in Arrow, where the stock one encodes a tf.Example for each row."""

import functools
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform.tf_metadata import metadata_io
from tfx.components.transform.component import Transform
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.dsl.io import fileio
from tfx.types import Artifact, BaseChannel, artifact_utils
from tfx.utils import import_utils, io_utils
from tfx_bsl.public import tfxio

from ..config import progress
from ..config.nodes import CorpusTransformConfig, NodeConfig, TextTransformConfig
from ..config.sections.text import TextSettings
from ..formats import storage
from ..transforms import preprocessing
from ..transforms.plan import Plan
from .io.artifacts import read_table, split_files, text_batches
from .io.worker_store import WorkerStore, local_copy

SAMPLE_BYTES = 6 << 20
PROFILE = "profile.json"
Artifacts = dict[str, list[Artifact]]


class Executor(BaseBeamExecutor):
    """Analyses the training split alone, then applies the graph to every split."""

    def complete(self, config: dict[str, Any], train_files: list[str], graph: str) -> dict[str, Any]:
        return config

    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        (examples,), (schema,) = input_dict["examples"], input_dict["schema"]
        (graph,), (transformed,) = output_dict["transform_graph"], output_dict["transformed_examples"]
        train_files = split_files(examples, "train")
        config = self.complete(json.loads(exec_properties["custom_config"]), train_files, graph.uri)
        preprocessing_fn = import_utils.import_func_from_module(*exec_properties["preprocessing_fn"].rsplit(".", 1))

        raw_schema = io_utils.SchemaReader().read(io_utils.get_only_uri_in_dir(schema.uri))
        metadata_io.write_metadata(tft.DatasetMetadata(raw_schema), f"{graph.uri}/metadata")
        adapter = tfxio.TFExampleBeamRecord("in_memory", schema=raw_schema).TensorAdapterConfig()
        progress.advance(0.1, "counting tokens")
        analyze = tft_beam.AnalyzeDataset(functools.partial(preprocessing_fn, custom_config=config))
        self._analyse(analyze, adapter, train_files, graph.uri)
        progress.advance(0.5, "looking up ids")
        self._apply(graph.uri, examples, transformed)
        for name in ("payload_format", "file_format"):
            transformed.set_string_custom_property(name, examples.get_string_custom_property(name))
        fileio.copy(f"{examples.uri}/{PROFILE}", f"{graph.uri}/{PROFILE}")

    def _analyse(self, analyze: beam.PTransform, adapter: Any, train_files: list[str], graph: str) -> None:
        exchange = WorkerStore.of(self._beam_pipeline_args)
        if exchange.opens_in_tensorflow:
            pipeline = self._make_beam_pipeline()
        else:  # tf.Transform's workers keep their files with TensorFlow, so this pass must stay here
            exchange, pipeline = WorkerStore(), beam.Pipeline("FnApiRunner")
        exchange.send(train_files[0].rpartition("/")[0])
        with (
            exchange.receiving(graph) as target,
            exchange.scratch(self._get_tmp_dir()) as scratch,
            pipeline,
            tft_beam.Context(scratch),
        ):
            batches = pipeline | beam.Create(map(exchange.address, train_files)) | beam.FlatMap(_text_as_feature)
            (batches, adapter) | analyze | tft_beam.WriteTransformFn(target)

    def _apply(self, graph: str, examples: Artifact, transformed: Artifact) -> None:
        transformed.split_names = examples.split_names
        exchange, jobs = WorkerStore.of(self._beam_pipeline_args), []
        for split in artifact_utils.decode_split_names(examples.split_names):
            folder = artifact_utils.get_split_uri([transformed], split)
            fileio.makedirs(folder)
            jobs += [(path, f"{folder}/{path.rsplit('/', 1)[1]}") for path in split_files(examples, split)]
        exchange.send(examples.uri)
        transform_file = _TransformFile(exchange.send(graph, may_change=True))
        with exchange.receiving(transformed.uri), self._make_beam_pipeline() as pipeline:
            pipeline | beam.Create([tuple(map(exchange.address, job)) for job in jobs]) | beam.ParDo(transform_file)


class TextExecutor(Executor):
    def complete(self, config: dict[str, Any], train_files: list[str], graph: str) -> dict[str, Any]:
        plan = Plan.fit(_sample(train_files[0]), TextSettings(**config["text"]), config["tokenizer"], config["ngrams"])
        plan.write(graph)
        return plan.model_dump()


class CorpusTransform(Transform):
    """`custom_config` holds `lowercase` and `min_count`."""

    EXECUTOR_SPEC = BeamExecutorSpec(Executor)
    PREPROCESSING_FN = f"{preprocessing.__name__}.for_corpus"
    CONFIG: type[NodeConfig] = CorpusTransformConfig

    def __init__(self, examples: BaseChannel, schema: BaseChannel, custom_config: NodeConfig | dict[str, Any]) -> None:
        super().__init__(
            examples=examples,
            schema=schema,
            preprocessing_fn=self.PREPROCESSING_FN,
            custom_config=self.CONFIG.model_validate(custom_config).as_custom_config(),
            disable_analyzer_cache=True,
            disable_statistics=True,
        )


class TextTransform(CorpusTransform):
    """`custom_config` holds `text` (TextSettings), `tokenizer`, and whether to emit `ngrams`."""

    EXECUTOR_SPEC = BeamExecutorSpec(TextExecutor)
    PREPROCESSING_FN = f"{preprocessing.__name__}.for_classifier"
    CONFIG = TextTransformConfig


def _sample(path: str) -> list[str]:
    """Ingestion shuffles the rows, so the first ones are a fair sample."""
    texts = read_table(path, ["text"])["text"]
    return texts[: max(1, len(texts) * SAMPLE_BYTES // texts.nbytes)].to_pylist()


def _text_as_feature(path: str) -> Iterator[pa.RecordBatch]:
    for batch in text_batches(read_table(path, ["text"])):
        texts = pa.LargeListArray.from_arrays(np.arange(batch.num_rows + 1), batch["text"].cast(pa.large_binary()))
        yield pa.record_batch({"text": texts})


class _TransformFile(beam.DoFn):
    """Replaces the text with its features and keeps the other columns. Padding is not stored."""

    def __init__(self, graph: str) -> None:
        self.graph = graph

    def setup(self) -> None:
        with local_copy(self.graph) as folder:
            self.layer = tft.TFTransformOutput(folder).transform_features_layer()
            features = tf.function(self._features, autograph=False)
            self.apply = features.get_concrete_function(tf.TensorSpec([None], tf.string))

    def _features(self, texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
        return {
            name: tf.cast(ids, tf.int32)
            if isinstance(ids, tf.RaggedTensor)
            else tf.RaggedTensor.from_tensor(ids, padding=0)
            for name, ids in self.layer({"text": texts}).items()
        }

    def _transform(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        features = self.apply(tf.constant(batch["text"].cast(pa.binary()).to_numpy(zero_copy_only=False), tf.string))
        for name, ids in features.items():
            batch = batch.append_column(name, pa.ListArray.from_arrays(ids.row_splits.numpy(), ids.values.numpy()))
        return batch.drop_columns(["text"])

    def process(self, job: tuple[str, str]) -> None:
        source, target = job
        batches = list(text_batches(read_table(source)))
        if not batches:
            return
        # TensorFlow's string ops use one core each and release the interpreter's lock.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool, storage.create_file(target) as file:
            results = pool.map(self._transform, batches)
            first = next(results)
            with pq.ParquetWriter(file, first.schema, use_dictionary=False, write_statistics=False) as writer:
                writer.write_batch(first)
                for batch in results:
                    writer.write_batch(batch)
