"""The TFX pipeline of a job, declared once for every runner."""

import contextlib
import functools
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from tfx.components.trainer.component import Trainer
from tfx.dsl.components.base.base_node import BaseNode
from tfx.orchestration import metadata
from tfx.orchestration.pipeline import Pipeline
from tfx.proto import trainer_pb2
from tfx.types import BaseChannel

from ..components.corpus_ingest import CorpusIngest
from ..components.earlier_ingest import EarlierIngest
from ..components.encode import Encode
from ..components.encoder_ingest import EncoderIngest
from ..components.evaluator import Evaluator
from ..components.io.executors import executor_spec
from ..components.io.trainer import WiderTrainer
from ..components.pusher import Pusher
from ..components.teacher import Teacher
from ..components.text_ingest import TextIngest
from ..components.transform import CorpusTransform, TextTransform
from ..components.tuner import Tuner
from ..components.vector_evaluator import VectorEvaluator
from ..components.vector_ingest import VectorIngest
from ..config.job import Job
from ..config.nodes import (
    ClassifierTrainerConfig,
    CorpusTransformConfig,
    EncodeConfig,
    TeacherConfig,
    TextTransformConfig,
    TrainerConfig,
    TunerConfig,
    Word2VecTrainerConfig,
)
from ..config.secrets import expand_variables
from ..config.sections.encoder import EncoderSettings
from ..config.sections.export import ExportSettings
from ..config.sections.word2vec import GATE_KEYS
from ..formats.records.digests import model_digest
from ..formats.records.manifest import ClassifierManifest
from ..formats.sources import fingerprint
from ..formats.vectors.subwords import subword_files
from ..models.classifiers.networks.registry import features_read_by
from ..models.encoders.sources import AUTO, folder_digest, local_folder
from ..serving.store import Store
from .beam_options import beam_options, names_runner, seen_from_anywhere, with_variables, worker_store_options
from .best_settings import served_winner
from .code_digest import code_digest
from .continuing import corpus_digest, starting_version, with_inherited_settings
from .preflight import vector_file
from .recipe import recipe_of
from .workspace.history import PIPELINE_NAME
from .workspace.layout import Workspace
from .workspace.request import RunRequest

LABELLED_DATA_KEYS = {
    "id_column",
    "group_column",
    "time_column",
    "weight_column",
    "validation_share",
    "test_share",
    "label_map",
    "time_format",
    "check_labels",
}
"""The `data` settings that mean nothing for a corpus."""
Outputs = dict[str, BaseChannel]


def build_pipeline(job: Job, run_id: str, steps: Collection[str] | None = None) -> Pipeline:
    """The pipeline for one run of a job. It holds digests of the input files, and `run_id` keeps the verdict uncached.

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
    """A job's steps in the order that they run in. It opens no file, so the job may be for another machine."""
    return [node.id for node in _Graph(job, "", steps=()).nodes]


class _Graph:
    """Declares a job's nodes. Each is given only the settings that it reads, as they decide whether it is reused."""

    def __init__(self, job: Job, run_id: str, steps: Collection[str] | None) -> None:
        self.settings, self.workspace, self.steps = job.settings, Workspace(job.out), steps
        self.request = RunRequest.of(job).model_dump_json() if self._will_run("pusher") else "{}"
        if names_runner(job.settings.runtime.beam_args):  # its workers have a working folder of their own
            job = job.model_copy(update={name: seen_from_anywhere(path) for name, path in job.sources.items()})
        self.job = job
        self.this_run = {"workspace": str(self.workspace.root), "run_id": run_id}
        """The parameters of the nodes that look at what is served, and so must never be reused."""
        self.nodes: list[BaseNode] = []
        if job.verb == "embed":
            self._declare_embed()
        else:
            self._declare_train()

    def _declare_embed(self) -> None:
        if self._will_run("corpus_transform", "word2vec_trainer"):
            self.settings = with_inherited_settings(self.job).settings
        corpus = self._corpus_ingest(self.job.data)
        earlier = self._earlier_ingest(self.job.start_from) if self.job.start_from else None
        model = self._word2vec(corpus, earlier)
        settings = self.settings.word2vec.model_dump_json()
        self._gate(model, VectorEvaluator(model=model, settings=settings, **self.this_run))

    def _declare_train(self) -> None:
        job = self.job
        texts = self._text_ingest()
        encoder = self._encoder_ingest(name, texts) if (name := self.settings.encoder.name) else None
        features = self._text_transform(texts, encoder)
        more_inputs = {"encoder": encoder, "encodings": self._encode(features, encoder)} if encoder else {}
        vectors = None
        if job.trains_vectors:
            vectors = self._word2vec(self._corpus_ingest(job.corpus) if job.corpus else texts)
        elif job.vectors:
            vectors = self._vector_ingest(job.vectors, features["transform_graph"])
        config = self._classifier_config()
        if self.settings.search.time:
            more_inputs["hyperparameters"] = self._tuner(features, config, vectors, more_inputs)
        else:
            served = self._served_manifest("classifier_trainer", "teacher_trainer")
            if (winner := served_winner(job, served)) and winner.changes:
                config = config.model_copy(update={"winner": winner})
        if job.unlabelled:
            unlabelled = self._corpus_ingest(job.unlabelled, "unlabelled_ingest")
            teacher = self._trainer("teacher_trainer", features, _for_teacher(config), vectors, more_inputs)
            more_inputs |= {"teacher": teacher, "taught": self._teacher(teacher, unlabelled, texts, features)}
        model = self._trainer("classifier_trainer", features, config, vectors, more_inputs)
        settings, recipe = self.settings.gate.model_dump_json(), json.dumps(recipe_of(job, self._will_run("evaluator")))
        self._gate(model, Evaluator(texts["examples"], model, settings=settings, recipe=recipe, **self.this_run))

    def _text_ingest(self) -> Outputs:
        sources = {name: path for name, path in self.job.sources.items() if name in ("data", "test", "validation")}
        served = self._served_manifest("text_ingest")
        ingest = TextIngest(
            **sources,
            settings=self.settings.data.model_dump_json(exclude={"id_column"}),
            keep_columns=json.dumps(self.settings.gate.columns),
            served_labels=json.dumps(served.labels if served else []),
            fingerprint=self._fingerprint("text_ingest", *sources.values()),
        )
        outputs = self._add_reusable("text_ingest", ingest)
        # Only for TFX's cache key, in which a relative path would otherwise stand for a file in any folder.
        ingest.executor_spec.add_extra_flags([f"--working_folder={str(Path.cwd())!a}"])
        return outputs

    def _corpus_ingest(self, source: str, name: str = "corpus_ingest") -> Outputs:
        ingest = CorpusIngest(
            corpus=source,
            settings=self.settings.data.model_dump_json(exclude=LABELLED_DATA_KEYS),
            fingerprint=self._fingerprint(name, source, module="corpus_ingest"),
        )
        return self._add_reusable(name, ingest)

    def _earlier_ingest(self, start_from: str) -> BaseChannel:
        version, corpus, contents = Path(start_from), "", ""
        if self._will_run("earlier_ingest"):
            reading = self.settings.data.model_dump_json(exclude=LABELLED_DATA_KEYS, exclude_defaults=True)
            corpus = corpus_digest(fingerprint(self.job.data), reading)
            version = starting_version(start_from, corpus)
            contents = model_digest(version)
        code = code_digest("components.earlier_ingest")
        ingest = EarlierIngest(path=str(version), corpus_digest=corpus, fingerprint=f"{code} {contents}")
        return self._add_reusable("earlier_ingest", ingest)["earlier"]

    def _vector_ingest(self, vectors: str, transform_graph: BaseChannel) -> BaseChannel:
        path = vector_file(vectors) if self._will_run("vector_ingest") else vectors
        ingest = VectorIngest(
            transform_graph=transform_graph,
            path=path,
            settings=self.settings.vectors.model_dump_json(),
            lowercase=self.settings.text.lowercase,
            pretokenized=self.settings.text.pretokenized,
            fingerprint=self._fingerprint("vector_ingest", path, *subword_files(path)),
        )
        return self._add_reusable("vector_ingest", ingest)["vectors"]

    def _encoder_ingest(self, name: str, texts: Outputs) -> BaseChannel:
        folder = local_folder(name) if self._will_run("encoder_ingest") else None
        served = self._served_manifest("encoder_ingest")
        kept = served.settings.encoder if served else EncoderSettings()
        ingest = EncoderIngest(
            checkpoint=name,
            revision=self.settings.encoder.revision or "",
            served_revisions=json.dumps({kept.name: kept.revision} if kept.name and not folder else {}),
            fingerprint=f"{code_digest('components.encoder_ingest')} {folder_digest(folder) if folder else ''}",
            **({"examples": texts["examples"]} if name == AUTO else {}),
        )
        return self._add_reusable("encoder_ingest", ingest)["encoder"]

    def _encode(self, features: Outputs, encoder: BaseChannel) -> BaseChannel:
        settings = self.settings.encoder
        config = EncodeConfig(
            max_rows=settings.max_rows, will_fine_tune=bool(settings.fine_tune), code=code_digest("components.encode")
        )
        encode = Encode(features["transformed_examples"], features["transform_graph"], encoder, config)
        return self._add_reusable("encode", encode)["encodings"]

    def _text_transform(self, texts: Outputs, encoder: BaseChannel | None) -> Outputs:
        job, settings = self.job, self.settings
        reads = features_read_by(settings.classifier.model)
        tokenizer = "word" if job.has_vectors else settings.text.tokenizer or reads.tokenizer or "word"
        config = TextTransformConfig(
            text=settings.text,
            tokenizer=tokenizer,
            ngrams=reads.ngrams and (settings.encoder.blend or not encoder),
            spellings=bool(settings.vectors.ngrams) and self._vectors_have_subwords(),
            encoder_length=settings.encoder.max_length,
            encoder_prefix=settings.encoder.prefix,
            code=code_digest("components.transform"),
        )
        splits = ("train", "validation")  # the gate gives the export raw test texts
        transform = TextTransform(texts["examples"], texts["schema"], config, encoder, splits)
        return self._add_reusable("transform", transform)

    def _vectors_have_subwords(self) -> bool:
        if self.job.trains_vectors:
            return self.settings.word2vec.subwords
        return bool(self.job.vectors and self._will_run("transform") and subword_files(vector_file(self.job.vectors)))

    def _teacher(self, model: BaseChannel, unlabelled: Outputs, texts: Outputs, features: Outputs) -> BaseChannel:
        most_rows = self.settings.classifier.unlabelled_rows
        config = TeacherConfig(most_rows=most_rows, code=code_digest("components.teacher"))
        teacher = Teacher(model, unlabelled["examples"], texts["examples"], features["transform_graph"], config)
        return self._add_reusable("teacher", teacher)["taught"]

    def _tuner(
        self, features: Outputs, trainer: ClassifierTrainerConfig, vectors: BaseChannel | None, more_inputs: Outputs
    ) -> BaseChannel:
        data = self.settings.data
        config = TunerConfig(
            **trainer.model_dump(exclude={"code", "export"}),
            search=self.settings.search,
            cross_validates=not (self.job.validation or data.group_column or data.time_column),
            code=self._training_code("components.tuner"),
        )
        inputs = {"examples": features["transformed_examples"], "transform_graph": features["transform_graph"]}
        winner = served_winner(self.job, self._served_manifest("tuner"))
        tuner = Tuner(config, winner, **inputs, base_model=vectors, **more_inputs)
        return self._add_reusable("tuner", tuner)["best_hyperparameters"]

    def _training_code(self, module: str) -> str:
        trains = self._will_run("tuner", "teacher_trainer", "classifier_trainer")
        return code_digest(module, own_module=self.job.own_module if trains else None)

    def _classifier_config(self) -> ClassifierTrainerConfig:
        return ClassifierTrainerConfig(
            classifier=self.settings.classifier,
            vectors=self.settings.vectors,
            encoder=self.settings.encoder.model_copy(update={"name": None}),  # a folder's path may change
            export=self.settings.export,
            code=self._training_code("components.classifier_trainer"),
            **self._trainer_runtime(),
        )

    def _word2vec(self, corpus: Outputs, earlier: BaseChannel | None = None) -> BaseChannel:
        word2vec = self.settings.word2vec
        if self.job.verb == "train":  # a classifier reads single words
            word2vec = word2vec.model_copy(update={"phrases": False})
        splitting = self.settings.text.model_dump(include={"lowercase", "pretokenized"})
        transform_config = CorpusTransformConfig(
            min_count=word2vec.min_count,
            phrase_threshold=word2vec.phrase_threshold if word2vec.phrases else None,
            code=code_digest("components.transform"),
            **splitting,
        )
        transform = CorpusTransform(corpus["examples"], corpus["schema"], transform_config, earlier=earlier)
        word_ids = self._add_reusable("corpus_transform", transform)
        config = Word2VecTrainerConfig(
            word2vec=word2vec.model_dump(exclude=GATE_KEYS),
            code=code_digest("components.word2vec_trainer"),
            **splitting,
            **self._trainer_runtime(),
        )
        return self._trainer("word2vec_trainer", word_ids, config, earlier)

    def _trainer(
        self,
        name: str,
        transform: Outputs,
        config: TrainerConfig,
        vectors: BaseChannel | None = None,
        more_inputs: Outputs | None = None,
    ) -> BaseChannel:
        """TFX's Trainer, with the `run_fn` that takes this kind of config."""
        is_classifier = isinstance(config, ClassifierTrainerConfig)
        module, eval_split = ("classifier_trainer", "validation") if is_classifier else ("word2vec_trainer", "train")
        component = functools.partial(WiderTrainer, more_inputs) if more_inputs else Trainer
        trainer = component(
            examples=transform["transformed_examples"],
            transform_graph=transform["transform_graph"],
            base_model=vectors,
            run_fn=f"textmill.components.{module}.run_fn",
            train_args=trainer_pb2.TrainArgs(splits=["train"]),
            eval_args=trainer_pb2.EvalArgs(splits=[eval_split]),
            custom_config=config.as_custom_config(),
        )
        return self._add_reusable(name, trainer)["model"]

    def _gate(self, model: BaseChannel, evaluator: BaseNode) -> None:
        """End the graph: judge the model, and publish it if it is blessed."""
        flags = {"force": self.job.force, "push": self.job.push}
        pusher = Pusher(
            model=model, blessing=evaluator.outputs["blessing"], request=self.request, **flags, **self.this_run
        )
        self.nodes += [evaluator.with_id("evaluator"), pusher.with_id("pusher")]

    def _add_reusable(self, name: str, node: BaseNode) -> Outputs:
        node.executor_spec = executor_spec(type(node))
        self.nodes.append(node.with_id(name))
        return node.outputs

    def _will_run(self, *names: str) -> bool:
        """Whether any of these steps may be run."""
        return self.steps is None or any(name in self.steps for name in names)

    def _fingerprint(self, name: str, *sources: str, module: str | None = None) -> str:
        """Digests of the code in an ingest node's module and then of each source's content, separated by spaces."""
        contents = map(fingerprint, sources) if self._will_run(name) else []
        return " ".join([code_digest(f"components.{module or name}"), *contents])

    def _trainer_runtime(self) -> dict[str, Any]:
        """The fields that both kinds of Trainer take."""
        return {
            "seed": self.settings.runtime.seed,
            "cpu_devices": self.settings.runtime.cpu_devices,
            "tensorboard": self.workspace.tensorboard,
            "checkpoints": self.workspace.checkpoints,
        }

    def _served_manifest(self, *steps: str) -> ClassifierManifest | None:
        """For steps that keep to what is served. A version that cannot be read is left for the gate to report."""
        if self._will_run(*steps) and (served := Store(self.workspace.root, "classifier").served()):
            with contextlib.suppress(OSError, ValueError):
                return ClassifierManifest.read(served.path)
        return None


def _for_teacher(config: ClassifierTrainerConfig) -> ClassifierTrainerConfig:
    """The same model at full size. It never abstains, and never sees the validation rows, which judge its students."""
    changes = {"refit": False, "target_precision": None, "off_topic": None, "unlabelled_rows": None}
    classifier = config.classifier.model_copy(update=changes)
    encoder = config.encoder.model_copy(update={"cascade": False})
    sections = {"classifier": classifier, "encoder": encoder, "export": ExportSettings()}
    return config.model_copy(update=sections | {"is_teacher": True})
