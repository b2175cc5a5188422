"""The TFX pipeline of a job, declared once for every runner."""

import importlib.util
import json
from pathlib import Path
from typing import Any

from tfx.components.trainer.component import Trainer
from tfx.dsl.components.base.base_node import BaseNode
from tfx.orchestration import metadata
from tfx.orchestration.pipeline import Pipeline
from tfx.proto import trainer_pb2
from tfx.types import BaseChannel

from ..components.corpus_ingest import CorpusIngest
from ..components.evaluator import Evaluator
from ..components.pusher import Pusher
from ..components.text_ingest import TextIngest
from ..components.transform import CorpusTransform, TextTransform
from ..components.vector_evaluator import VectorEvaluator
from ..components.vector_ingest import VectorIngest
from ..config.job import Job
from ..config.word2vec import GATE_KEYS
from ..formats.sources import fingerprint
from .code_digest import code_digest
from .history import PIPELINE_NAME
from .preflight import vector_file
from .workspace import Workspace

LABELLED_DATA_KEYS = {"id_column", "group_column", "time_column", "weight_column", "validation_share", "test_share"}
OWN_WORKER_CODE = ("--sdk_container_image", "--setup_file", "--requirements_file", "--extra_package")


def build_pipeline(job: Job, run_id: str) -> Pipeline:
    """Build it anew for each run: it holds digests of the input files, and `run_id` keeps the verdict uncached."""
    graph = _Graph(job, run_id)
    graph.embed() if job.verb == "embed" else graph.train()
    return Pipeline(
        pipeline_name=PIPELINE_NAME,
        pipeline_root=str(graph.workspace.artifacts),
        metadata_connection_config=metadata.sqlite_metadata_connection_config(str(graph.workspace.metadata)),
        components=graph.nodes,
        enable_cache=True,
        beam_pipeline_args=beam_options(job.settings.runtime.beam_args),
    )


def beam_options(given: list[str]) -> list[str]:
    options = list(given)
    if not any(option.startswith("--runner") for option in given):
        options.append("--runner=FnApiRunner")  # the DirectRunner's own engine; by default it downloads another
    if not any(option.startswith(OWN_WORKER_CODE) for option in given):
        options.append("--sdk_container_image=unused")  # else TFX builds a package of itself for each step
    return options


class _Graph:
    """Each node is given only the settings that it reads, as they are its cache key."""

    def __init__(self, job: Job, run_id: str) -> None:
        self.job, self.settings, self.workspace = job, job.settings, Workspace(job.out)
        self.release = {"workspace": str(self.workspace.root), "run_id": run_id}
        self.nodes: list[BaseNode] = []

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
            fingerprint=" ".join([code_digest("components.text_ingest"), *map(fingerprint, sources.values())]),
        )
        texts = self._add("text_ingest", ingest)
        config = {
            "text": settings.text.model_dump(),
            "tokenizer": settings.text.tokenizer or ("char" if settings.classifier.model == "bilstm" else "word"),
            "ngrams": settings.classifier.model in ("auto", "ngram"),
            "code": code_digest("components.transform"),
        }
        if job.vectors or job.corpus:
            config["tokenizer"] = "word"
        features = self._add("transform", TextTransform(texts["examples"], texts["schema"], config))

        vectors = None
        if job.trains_vectors:
            vectors = self._word2vec(self._corpus(job.corpus) if job.corpus else texts)
        elif job.vectors:
            vectors = self._vector_file(vector_file(job.vectors), features["transform_graph"])
        config = {"classifier": settings.classifier.model_dump(), "unit_length": settings.vectors.unit_length}
        config["extra_words"] = settings.vectors.extra_words
        model = self._train("classifier_trainer", features, "validation", config, vectors)
        evaluator = Evaluator(texts["examples"], model, settings=settings.gate.model_dump_json(), **self.release)
        self._push(model, self._add("evaluator", evaluator)["blessing"])

    def _add(self, name: str, node: BaseNode) -> dict[str, BaseChannel]:
        self.nodes.append(node.with_id(name))
        return node.outputs

    def _corpus(self, source: str) -> dict[str, BaseChannel]:
        settings = self.settings.data.model_dump_json(exclude=LABELLED_DATA_KEYS)
        key = f"{code_digest('components.corpus_ingest')} {fingerprint(source)}"
        return self._add("corpus_ingest", CorpusIngest(corpus=source, settings=settings, fingerprint=key))

    def _word2vec(self, corpus: dict[str, BaseChannel]) -> BaseChannel:
        word2vec, lowercase = self.settings.word2vec, self.settings.text.lowercase
        config = {"lowercase": lowercase, "min_count": word2vec.min_count, "code": code_digest("components.transform")}
        ids = self._add("corpus_transform", CorpusTransform(corpus["examples"], corpus["schema"], config))
        config = {"word2vec": word2vec.model_dump(mode="json", exclude=set(GATE_KEYS)), "lowercase": lowercase}
        return self._train("word2vec_trainer", ids, "train", config)

    def _vector_file(self, path: str, transform_graph: BaseChannel) -> BaseChannel:
        ingest = VectorIngest(
            transform_graph=transform_graph,
            path=path,
            settings=self.settings.vectors.model_dump_json(),
            lowercase=self.settings.text.lowercase,
            fingerprint=f"{code_digest('components.vector_ingest')} {fingerprint(path)}",
        )
        return self._add("vector_ingest", ingest)["vectors"]

    def _train(
        self,
        name: str,
        transform: dict[str, BaseChannel],
        eval_split: str,
        config: dict[str, Any],
        vectors: BaseChannel | None = None,
    ) -> BaseChannel:
        trainer = Trainer(
            examples=transform["transformed_examples"],
            transform_graph=transform["transform_graph"],
            base_model=vectors,
            run_fn=f"textmill.components.{name}.run_fn",
            train_args=trainer_pb2.TrainArgs(splits=["train"]),
            eval_args=trainer_pb2.EvalArgs(splits=[eval_split]),
            custom_config={
                **config,
                **self.settings.runtime.model_dump(include={"seed", "cpu_devices"}),
                "tensorboard": str(self.workspace.tensorboard),
                "checkpoints": str(self.workspace.checkpoints),
                "code": code_digest(f"components.{name}", also=self._own_model() if "classifier" in config else None),
            },
        )
        return self._add(name, trainer)["model"]

    def _own_model(self) -> Path | None:
        module, colon, _ = self.settings.classifier.model.partition(":")
        spec = importlib.util.find_spec(module) if colon else None
        return Path(spec.origin) if spec and spec.origin else None

    def _push(self, model: BaseChannel, blessing: BaseChannel) -> None:
        request = json.dumps({"verb": self.job.verb, "data": self.job.data, "settings": self.settings.changed()})
        options = {"force": self.job.force, "push": self.job.push, "request": request}
        self._add("pusher", Pusher(model=model, blessing=blessing, **self.release, **options))
