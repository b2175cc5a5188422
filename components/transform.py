"""TFX's Transform with an executor that stays in Arrow, where the stock one encodes a tf.Example for each row."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform.tf_metadata import metadata_io
from tfx.components.transform.component import Transform
from tfx.components.transform.executor_utils import ResolveSplitsConfig
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.dsl.io import fileio
from tfx.proto.transform_pb2 import SplitsConfig
from tfx.types import Artifact, BaseChannel, artifact_utils
from tfx.types.component_spec import ChannelParameter
from tfx.types.standard_artifacts import Model
from tfx.types.standard_component_specs import TransformSpec
from tfx.utils import io_utils
from tfx_bsl.public import tfxio

from ..config import progress
from ..config.nodes import CorpusTransformConfig, NodeConfig, TextTransformConfig
from ..config.processes.hardware import usable_cpus
from ..formats import storage
from ..formats.records.profile import DataProfile
from ..formats.vectors.space import VectorSpace
from ..models import cuda
from ..models.encoders.stored import StoredEncoder
from ..transforms import preprocessing
from ..transforms.counting.corpus import NOTHING_KNOWN, Known
from ..transforms.feature_graph import FeatureMaker
from ..transforms.plan import FeaturePlan
from ..transforms.pretrained.tokenizer import EncoderTokenizer
from ..transforms.text_batch import LONGEST_TEXT_BYTES
from .io.artifacts import Artifacts, export_folder, read_table, split_files, text_batches
from .io.worker_store import WorkerStore, local_copy

cuda.prepare()  # in a pipeline of the user's own, this step computes before the Trainer's code is imported

SAMPLE_BYTES = 6 << 20
PROFILE = "profile.json"
MOST_THREADS = 4
CALL_BYTES = 48 << 10
"""The text in one call to the graph. With much more, its tensors leave the cache, and it takes twice as long."""


class Preprocessing(NamedTuple):
    """A preprocessing function with its config bound, and what must be known to store its output."""

    function: Callable[[preprocessing.Tensors], preprocessing.Tensors]
    pad_ids: Mapping[str, int]
    """For each feature that the function pads."""


class CorpusExecutor(BaseBeamExecutor):
    """Analyses the training split alone, then applies the graph to every split that is asked for."""

    def prepare(self, custom_config: str, inputs: Artifacts, graph: str) -> Preprocessing:
        config = CorpusTransformConfig.model_validate_json(custom_config)
        earlier = VectorSpace.load(export_folder(inputs["earlier"][0])) if inputs.get("earlier") else None
        known = Known(earlier.vectors.words, earlier.phrases) if earlier else NOTHING_KNOWN
        return Preprocessing(functools.partial(preprocessing.for_corpus, config=config, known=known), pad_ids={})

    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        (examples,), (schema,) = input_dict["examples"], input_dict["schema"]
        (graph,), (transformed,) = output_dict["transform_graph"], output_dict["transformed_examples"]
        train_files = split_files(examples, "train")
        function, pad_ids = self.prepare(exec_properties["custom_config"], input_dict, graph.uri)

        raw_schema = io_utils.SchemaReader().read(io_utils.get_only_uri_in_dir(schema.uri))
        metadata_io.write_metadata(tft.DatasetMetadata(raw_schema), f"{graph.uri}/metadata")
        adapter = tfxio.TFExampleBeamRecord("in_memory", schema=raw_schema).TensorAdapterConfig()
        progress.advance(0.1, "counting tokens")
        function = tf.autograph.experimental.do_not_convert(function)  # it needs no rewriting, which is slow
        self._analyse(tft_beam.AnalyzeDataset(function), adapter, train_files, graph.uri)

        progress.advance(0.5, "looking up ids")
        splits = ResolveSplitsConfig(exec_properties.get("splits_config"), [examples]).transform
        transformed.split_names = artifact_utils.encode_split_names(sorted(splits))
        self._apply(graph.uri, pad_ids, examples, transformed)
        for name in ("payload_format", "file_format"):
            transformed.set_string_custom_property(name, examples.get_string_custom_property(name))
        fileio.copy(f"{examples.uri}/{PROFILE}", f"{graph.uri}/{PROFILE}")  # a Trainer sees no raw examples

    def _analyse(self, analyze: beam.PTransform, adapter: Any, train_files: list[str], graph: str) -> None:
        """Learn the vocabularies, and write the graph that holds them."""
        store = WorkerStore.of(self._beam_pipeline_args)
        if store.opens_in_tensorflow:
            pipeline = self._make_beam_pipeline()
        else:  # tf.Transform's workers keep their files with TensorFlow, so this pass must stay here
            store, pipeline = WorkerStore(), beam.Pipeline("FnApiRunner")
        store.send(train_files[0].rpartition("/")[0])
        with (
            store.receiving(graph) as target,
            store.scratch(self._get_tmp_dir()) as scratch,
            pipeline,
            tft_beam.Context(scratch),
        ):
            batches = pipeline | beam.Create(map(store.address, train_files)) | beam.FlatMap(_text_as_feature)
            (batches, adapter) | analyze | tft_beam.WriteTransformFn(target)

    def _apply(self, graph: str, pad_ids: Mapping[str, int], examples: Artifact, transformed: Artifact) -> None:
        """Write a file of features for each file of texts."""
        store, jobs = WorkerStore.of(self._beam_pipeline_args), []
        for split in artifact_utils.decode_split_names(transformed.split_names):
            folder = artifact_utils.get_split_uri([transformed], split)
            fileio.makedirs(folder)
            for source in split_files(examples, split):
                target = f"{folder}/{source.rpartition('/')[2]}"
                jobs.append((store.address(source), store.address(target)))
        store.send(examples.uri)
        transform_file = _TransformFile(store.send(graph, may_change=True), pad_ids)
        with store.receiving(transformed.uri), self._make_beam_pipeline() as pipeline:
            pipeline | beam.Create(jobs) | beam.ParDo(transform_file)


class TextExecutor(CorpusExecutor):
    """First fits the plan of features to a sample of the texts, and leaves it beside the graph for the Trainer."""

    def prepare(self, custom_config: str, inputs: Artifacts, graph: str) -> Preprocessing:
        config = TextTransformConfig.model_validate_json(custom_config)
        encoder = _encoder_tokenizer(inputs["encoder"][0], config) if inputs.get("encoder") else None
        (examples,) = inputs["examples"]
        training_rows = DataProfile.read(examples.uri).rows["train"]
        plan = FeaturePlan.fit(_sample(split_files(examples, "train")[0]), training_rows, config, encoder)
        plan.write(graph)
        return Preprocessing(functools.partial(preprocessing.for_classifier, plan=plan), plan.pad_ids)


class WiderTransformSpec(TransformSpec):
    INPUTS = TransformSpec.INPUTS | {name: ChannelParameter(Model, optional=True) for name in ("encoder", "earlier")}


class CorpusTransform(Transform):
    """Turns a corpus into word ids for word2vec. `custom_config` is a CorpusTransformConfig, or a dict of one.

    Given an EarlierIngest's `earlier`, those vectors' words and phrases get ids too.
    """

    EXECUTOR_SPEC = BeamExecutorSpec(CorpusExecutor)
    PREPROCESSING_FN = f"{preprocessing.__name__}.for_corpus"
    CONFIG: type[NodeConfig] = CorpusTransformConfig

    def __init__(
        self,
        examples: BaseChannel,
        schema: BaseChannel,
        custom_config: NodeConfig | dict[str, Any],
        splits: Sequence[str] = (),
        earlier: BaseChannel | None = None,
    ) -> None:
        super().__init__(
            examples=examples,
            schema=schema,
            preprocessing_fn=self.PREPROCESSING_FN,
            custom_config=self.CONFIG.model_validate(custom_config).as_custom_config(),
            splits_config=SplitsConfig(analyze=["train"], transform=splits) if splits else None,
            disable_analyzer_cache=True,
            disable_statistics=True,
        )
        if earlier:
            self.spec = WiderTransformSpec(**self.inputs, earlier=earlier, **self.exec_properties, **self.outputs)


class TextTransform(CorpusTransform):
    """Turns labelled texts into a classifier's features. `custom_config` is a TextTransformConfig, or a dict of one.

    Given an EncoderIngest's `encoder`, the graph also holds its tokeniser. Given `splits`, only those get features.
    """

    EXECUTOR_SPEC = BeamExecutorSpec(TextExecutor)
    PREPROCESSING_FN = f"{preprocessing.__name__}.for_classifier"
    CONFIG = TextTransformConfig

    def __init__(
        self,
        examples: BaseChannel,
        schema: BaseChannel,
        custom_config: NodeConfig | dict[str, Any],
        encoder: BaseChannel | None = None,
        splits: Sequence[str] = (),
    ) -> None:
        super().__init__(examples, schema, custom_config, splits)
        if encoder:
            self.spec = WiderTransformSpec(**self.inputs, encoder=encoder, **self.exec_properties, **self.outputs)


def _encoder_tokenizer(encoder: Artifact, config: TextTransformConfig) -> EncoderTokenizer:
    stored = StoredEncoder(Path(encoder.uri))
    return EncoderTokenizer(
        vocabulary=stored.vocabulary(),
        prefix=stored.record.prefix if config.encoder_prefix is None else config.encoder_prefix,
        max_length=min(config.encoder_length, stored.record.architecture.max_length),
    )


def _sample(path: str) -> list[str]:
    """The first texts of a file, which are a fair sample as ingestion has shuffled the rows."""
    texts = pc.utf8_slice_codeunits(read_table(path, ["text"])["text"], 0, LONGEST_TEXT_BYTES)
    return texts[: max(1, len(texts) * SAMPLE_BYTES // texts.nbytes)].to_pylist()


def _text_as_feature(path: str) -> Iterator[pa.RecordBatch]:
    """A file's texts as tf.Transform takes them: a list of one string for each row."""
    for batch in text_batches(read_table(path, ["text"])):
        texts = pa.LargeListArray.from_arrays(np.arange(batch.num_rows + 1), batch["text"].cast(pa.large_binary()))
        yield pa.record_batch({"text": texts})


class _TransformFile(beam.DoFn):
    """Replaces a file's texts with their features, and keeps its other columns. Padding is not stored."""

    def __init__(self, graph: str, pad_ids: Mapping[str, int]) -> None:
        self.graph, self.pad_ids = graph, pad_ids

    def setup(self) -> None:
        with local_copy(self.graph) as folder:
            self.make_features = FeatureMaker(folder, self.pad_ids)

    def process(self, job: tuple[str, str]) -> None:
        source, target = job
        row_groups = list(text_batches(read_table(source)))
        if not row_groups:
            return
        # TensorFlow's string ops use one core each and release the interpreter's lock.
        with ThreadPoolExecutor(min(usable_cpus(), MOST_THREADS)) as pool, storage.create_file(target) as file:
            started = [pool.map(self.make_features, text_batches(pa.table(rows), CALL_BYTES)) for rows in row_groups]
            results = map(pa.Table.from_batches, started)
            first = next(results)
            options = {"compression": "none", "use_dictionary": ["file"]}  # most values are hashes, which never shrink
            with pq.ParquetWriter(file, first.schema, write_statistics=False, **options) as writer:
                for rows in itertools.chain([first], results):
                    writer.write_table(rows)
