"""The TFX pipeline of a job, declared once for every runner."""

import importlib.util
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from tfx.components.trainer.component import Trainer
from tfx.dsl.components.base.base_node import BaseNode
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.orchestration import metadata
from tfx.orchestration.pipeline import Pipeline
from tfx.proto import trainer_pb2
from tfx.types import BaseChannel

from ..components.corpus_ingest import CorpusIngest
from ..components.evaluator import Evaluator
from ..components.io import ingest_executors
from ..components.pusher import Pusher
from ..components.text_ingest import TextIngest
from ..components.transform import CorpusTransform, TextTransform
from ..components.vector_evaluator import VectorEvaluator
from ..components.vector_ingest import VectorIngest
from ..config.job import Job
from ..config.nodes import (
    ClassifierTrainerConfig,
    CorpusTransformConfig,
    TextTransformConfig,
    TrainerConfig,
    Word2VecTrainerConfig,
)
from ..config.secrets import expand_variables
from ..config.sections.word2vec import GATE_KEYS
from ..formats.sources import fingerprint
from ..models.classifiers.networks.registry import features_read_by
from .beam_options import beam_options, names_runner, seen_from_anywhere, with_variables, worker_store_options
from .code_digest import code_digest
from .preflight import vector_file
from .workspace.history import PIPELINE_NAME
from .workspace.layout import Workspace

LABELLED_DATA_KEYS = {"id_column", "group_column", "time_column", "weight_column", "validation_share", "test_share"}


def build_pipeline(job: Job, run_id: str, steps: Collection[str] | None = None) -> Pipeline:
    """Build it anew for each run: it holds digests of the input files, and `run_id` keeps the verdict uncached.

    Given `steps`, only the files of those steps are read, and no other step may be run.
    """
    runtime = job.settings.runtime
    if runtime.beam_args:  # they may hold the endpoint and credentials of the data's store
        FileSystems.set_options(PipelineOptions(expand_variables(runtime.beam_args)))
    graph = _Graph(job, run_id, steps)
    options = list(map(with_variables, beam_options(runtime.beam_args)))
    return Pipeline(
        pipeline_name=PIPELINE_NAME,
        pipeline_root=str(graph.workspace.artifacts),
        metadata_connection_config=metadata.sqlite_metadata_connection_config(str(graph.workspace.metadata)),
        components=graph.nodes,
        enable_cache=True,
        beam_pipeline_args=options + worker_store_options(graph.workspace, runtime.artifact_root),
    )


def step_names(job: Job) -> list[str]:
    """In the order that they run in. It opens no file, so the data and the workspace may be on another machine."""
    return [node.id for node in _Graph(job, "", steps=()).nodes]


class _Graph:
    """Each node is given only the settings that it reads, as they are its cache key."""

    def __init__(self, job: Job, run_id: str, steps: Collection[str] | None) -> None:
        if names_runner(job.settings.runtime.beam_args):
            job = job.model_copy(update={name: seen_from_anywhere(path) for name, path in job.sources.items()})
        self.job, self.settings, self.workspace, self.steps = job, job.settings, Workspace(job.out), steps
        self.release = {"workspace": str(self.workspace.root), "run_id": run_id}
        self.nodes: list[BaseNode] = []
        self.embed() if job.verb == "embed" else self.train()

    def embed(self) -> None:
        model = self._word2vec(self._corpus(self.job.data))
        evaluator = VectorEvaluator(model=model, settings=self.settings.word2vec.model_dump_json(), **self.release)
        self._push(model, self._add("evaluator", evaluator)["blessing"])

    def train(self) -> None:
        job, settings = self.job, self.settings
        sources = {name: source for name in ("data", "test", "validation") if (source := getattr(job, name))}
        ingest = TextIngest(
            **sources,
            settings=settings.data.model_dump_json(exclude={"id_column"}),
            keep_columns=json.dumps(settings.gate.columns),
            fingerprint=self._fingerprint("text_ingest", *sources.values()),
        )
        texts = self._add("text_ingest", ingest)
        reads = features_read_by(settings.classifier.model)
        tokenizer = "word" if job.vectors or job.corpus else settings.text.tokenizer or reads.tokenizer or "word"
        transform_config = TextTransformConfig(
            text=settings.text, tokenizer=tokenizer, ngrams=reads.ngrams, code=code_digest("components.transform")
        )
        features = self._add("transform", TextTransform(texts["examples"], texts["schema"], transform_config))
        vectors = None
        if job.trains_vectors:
            vectors = self._word2vec(self._corpus(job.corpus) if job.corpus else texts)
        elif job.vectors:
            vectors = self._vector_file(job.vectors, features["transform_graph"])
        config = ClassifierTrainerConfig(
            classifier=settings.classifier,
            vectors=settings.vectors,
            code=code_digest("components.classifier_trainer", also=self._own_model()),
            **self._trainer_runtime(),
        )
        model = self._train("classifier_trainer", features, "validation", config, vectors)
        evaluator = Evaluator(texts["examples"], model, settings=settings.gate.model_dump_json(), **self.release)
        self._push(model, self._add("evaluator", evaluator)["blessing"])

    def _add(self, name: str, node: BaseNode) -> dict[str, BaseChannel]:
        if self.settings.runtime.artifact_root and (executor := ingest_executors.EXECUTORS.get(type(node))):
            node.executor_spec = BeamExecutorSpec(executor)
        self.nodes.append(node.with_id(name))
        return node.outputs

    def _will_run(self, name: str) -> bool:
        return self.steps is None or name in self.steps

    def _fingerprint(self, name: str, *sources: str) -> str:
        contents = map(fingerprint, sources) if self._will_run(name) else []
        return " ".join([code_digest(f"components.{name}"), *contents])

    def _corpus(self, source: str) -> dict[str, BaseChannel]:
        settings = self.settings.data.model_dump_json(exclude=LABELLED_DATA_KEYS)
        key = self._fingerprint("corpus_ingest", source)
        return self._add("corpus_ingest", CorpusIngest(corpus=source, settings=settings, fingerprint=key))

    def _word2vec(self, corpus: dict[str, BaseChannel]) -> BaseChannel:
        word2vec, lowercase = self.settings.word2vec, self.settings.text.lowercase
        transform_config = CorpusTransformConfig(
            lowercase=lowercase, min_count=word2vec.min_count, code=code_digest("components.transform")
        )
        ids = self._add("corpus_transform", CorpusTransform(corpus["examples"], corpus["schema"], transform_config))
        config = Word2VecTrainerConfig(
            word2vec=word2vec.model_dump(exclude=GATE_KEYS),
            lowercase=lowercase,
            code=code_digest("components.word2vec_trainer"),
            **self._trainer_runtime(),
        )
        return self._train("word2vec_trainer", ids, "train", config)

    def _vector_file(self, vectors: str, transform_graph: BaseChannel) -> BaseChannel:
        path = vector_file(vectors) if self._will_run("vector_ingest") else vectors
        ingest = VectorIngest(
            transform_graph=transform_graph,
            path=path,
            settings=self.settings.vectors.model_dump_json(),
            lowercase=self.settings.text.lowercase,
            fingerprint=self._fingerprint("vector_ingest", path),
        )
        return self._add("vector_ingest", ingest)["vectors"]

    def _train(
        self,
        name: str,
        transform: dict[str, BaseChannel],
        eval_split: str,
        config: TrainerConfig,
        vectors: BaseChannel | None = None,
    ) -> BaseChannel:
        trainer = Trainer(
            examples=transform["transformed_examples"],
            transform_graph=transform["transform_graph"],
            base_model=vectors,
            run_fn=f"textmill.components.{name}.run_fn",
            train_args=trainer_pb2.TrainArgs(splits=["train"]),
            eval_args=trainer_pb2.EvalArgs(splits=[eval_split]),
            custom_config=config.as_custom_config(),
        )
        return self._add(name, trainer)["model"]

    def _trainer_runtime(self) -> dict[str, Any]:
        """The fields that both kinds of Trainer take."""
        return {
            "seed": self.settings.runtime.seed,
            "cpu_devices": self.settings.runtime.cpu_devices,
            "tensorboard": self.workspace.tensorboard,
            "checkpoints": self.workspace.checkpoints,
        }

    def _own_model(self) -> Path | None:
        module, colon, _ = self.settings.classifier.model.partition(":")
        spec = importlib.util.find_spec(module) if colon and self._will_run("classifier_trainer") else None
        return Path(spec.origin) if spec and spec.origin else None

    def _push(self, model: BaseChannel, blessing: BaseChannel) -> None:
        request = json.dumps({"verb": self.job.verb, "data": self.job.data, "settings": self.settings.changed()})
        options = {"force": self.job.force, "push": self.job.push, "request": request}
        self._add("pusher", Pusher(model=model, blessing=blessing, **self.release, **options))
