"""The `run_fn` that makes TFX's Trainer train a classifier."""

import contextlib
import copy
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfx.components.trainer.fn_args_utils import FnArgs

from ..config.nodes import ClassifierTrainerConfig
from ..config.sections.classifier import AUTO
from ..config.sections.encoder import EncoderSettings
from ..config.winner import Winner
from ..formats.records.manifest import EXTRA, ClassifierManifest, ClassifierManifestSettings, ClassifierTraining
from ..formats.records.profile import DataProfile
from ..formats.vectors import WordVectors
from ..models import devices
from ..models.classifiers.builder import NetworkBuilder
from ..models.classifiers.encoder_data import EncoderData
from ..models.classifiers.ensemble import Ensemble, train_ensemble
from ..models.classifiers.export import write_export
from ..models.classifiers.networks.registry import find_model, with_all_keys
from ..models.classifiers.selection import auto
from ..models.classifiers.shrinking.limit import SizeLimit
from ..models.classifiers.task import Task
from ..models.classifiers.token_rows import TokenRows
from ..models.classifiers.training.rows import LabelledRows
from ..models.classifiers.training.trainer import NetworkTrainer
from ..models.classifiers.unused_settings import unused_settings
from ..models.encoders.stored import StoredEncoder
from ..transforms.feature_graph import FeatureGraph
from ..transforms.plan import FeaturePlan
from ..transforms.vocabulary import read_vocabulary
from .io.artifacts import checkpoint_folder, parquet_files, row_groups
from .io.hyperparameters import winner_in

NETWORKS = "networks"
"""The folder, beside a teacher's export, of the networks that it has trained."""
ENCODER_ADVICE = "For more accuracy on most texts, add --encoder auto. It downloads a small pretrained transformer."


def run_fn(fn_args: FnArgs) -> None:
    """Train, calibrate and export. `custom_config` is a ClassifierTrainerConfig, and `base_model` holds any vectors."""
    config = _config_with_winner(fn_args)
    graph, export = fn_args.transform_output, Path(fn_args.serving_model_dir)
    plan = FeaturePlan.read(graph)
    strategy = devices.mirrored_strategy(config.cpu_devices)
    features = FeatureGraph(graph, plan.pad_ids)
    builder = open_builder(config, plan, graph, features, fn_args.base_model)
    task, manifest = builder.task, _untrained_manifest(config, plan, builder)

    execution = export.parent.name
    trainer = NetworkTrainer(
        builder, strategy, _networks_folder(fn_args), config.tensorboard / "classifier" / execution
    )
    rows, validation = read_rows(fn_args.train_files, task.labels), read_rows(fn_args.eval_files, task.labels)
    if teacher := config.more_inputs.get("teacher"):  # it has trained all the networks that need no taught rows
        shutil.copytree(Path(teacher, NETWORKS), trainer.folder, dirs_exist_ok=True)
    tokens, max_size = auto.tokens_to_read(rows), config.export.max_size
    limit = SizeLimit(max_size, trainer, config.classifier, features, graph) if max_size else None
    if limit:
        limit.check(rows, validation, tokens, manifest)

    ensemble = train_ensemble(trainer, config.classifier, rows, validation, tokens, _taught_rows(config, task))
    write_export([builder.load(saved) for saved in ensemble.networks], ensemble.calibration, task, features, export)
    manifest.abstains, manifest.fit = ensemble.calibration.abstains, ensemble.calibration.fit_levels
    manifest.training = ClassifierTraining(
        model="+".join(record.name for record in ensemble.kept),
        history={record.name: record.history for record in ensemble.kept},
        notes=_notes(config, plan, trainer, ensemble, DataProfile.read(graph).rows["train"]),
        code=config.code,
        validation={task.metric: ensemble.validation_score},
    )
    manifest.write(export)
    if limit:
        with contextlib.suppress(ValueError):  # a model that has to shrink has no room for an encoder
            manifest.training.notes.remove(ENCODER_ADVICE)
        limit.shrink(ensemble, manifest, export)
    if config.is_teacher:
        shutil.copytree(trainer.folder, export.with_name(NETWORKS))
    shutil.rmtree(trainer.folder)


def _config_with_winner(fn_args: FnArgs) -> ClassifierTrainerConfig:
    """The Trainer's config, changed as this run's search or an earlier one has found best."""
    config = ClassifierTrainerConfig.model_validate(fn_args.custom_config)
    winner = winner_in(fn_args.hyperparameters) if fn_args.hyperparameters else config.winner
    if not winner:
        return config
    return config.model_copy(update={"classifier": winner.applied_to(config.classifier), "winner": winner})


def _networks_folder(fn_args: FnArgs) -> Path:
    """It is the same under any size limit, so a run whose limit proved too small need not train again."""
    unlimited = copy.copy(fn_args)
    unlimited.custom_config = {key: value for key, value in fn_args.custom_config.items() if key != "export"}
    return checkpoint_folder(unlimited)


def _untrained_manifest(
    config: ClassifierTrainerConfig, plan: FeaturePlan, builder: NetworkBuilder
) -> ClassifierManifest:
    settings = ClassifierManifestSettings(
        text=plan.text,
        classifier=with_all_keys(config.classifier),  # this also checks them, for a pipeline of the user's own
        encoder=_encoder_as_used(builder.encoder),
        seed=config.seed,
    )
    return ClassifierManifest(
        labels=builder.task.labels,
        multi_label=builder.task.multi_label,
        needs_text_ops=plan.needs_text_ops,
        settings=settings,
        training=ClassifierTraining(model="", history={}, notes=[], code=config.code),
        winner=config.winner,
    )


def open_builder(
    config: ClassifierTrainerConfig, plan: FeaturePlan, graph: str, features: FeatureGraph, vectors: str | None
) -> NetworkBuilder:
    """The builder of networks for what a Transform has made, and for any word vectors in a Model's folder."""
    profile = DataProfile.read(graph)
    if vectors:
        loaded = WordVectors.load(Path(vectors) / EXTRA)
        token_rows = TokenRows.with_vectors(
            read_vocabulary(graph), loaded, features.word_ids, config.vectors, config.seed, plan.spellings
        )
    else:
        tokenizer = plan.tokenizer
        token_rows = TokenRows.without_vectors(tokenizer.name, tokenizer.id_range(graph), tokenizer.pad_id)
    task = Task.of(profile.labels["train"], profile.multi_label, config.classifier)
    return NetworkBuilder(task, token_rows, list(plan.longest_ngrams), config.seed, _open_encoder(config, task))


def read_rows(patterns: Sequence[str], labels: Sequence[str]) -> LabelledRows:
    """The transformed rows behind TFX's file patterns."""
    files = parquet_files(patterns)
    return LabelledRows(lambda columns: row_groups(files, columns), labels)


def _taught_rows(config: ClassifierTrainerConfig, task: Task) -> LabelledRows | None:
    """The unlabelled texts with the teacher's labels, if there are any."""
    if "taught" not in config.more_inputs:
        return None
    patterns = [f"{config.more_inputs['taught']}/Split-train"]
    return read_rows(patterns, task.labels) if parquet_files(patterns) else None


def _open_encoder(config: ClassifierTrainerConfig, task: Task) -> EncoderData | None:
    if "encoder" not in config.more_inputs:
        return None
    encoded = config.more_inputs["encodings"]
    splits = {name: read_rows([f"{encoded}/Split-{name}"], task.labels) for name in ("train", "validation", "names")}
    return EncoderData(config.encoder, StoredEncoder(Path(config.more_inputs["encoder"])), **splits)


def _encoder_as_used(encoder: EncoderData | None) -> EncoderSettings:
    """The encoder's settings with its own name and revision, which `auto` or a path would not give."""
    if not encoder:
        return EncoderSettings()
    record = encoder.stored.record
    return encoder.settings.model_copy(update={"name": record.name, "revision": record.revision})


def _describe_winner(winner: Winner, training_rows: int) -> str:
    found = "found these settings" if winner.changes else "found no better settings"
    advice = " The data has doubled since, so give --search again." if winner.is_outgrown_by(training_rows) else ""
    return f"A search on {winner.rows:,} training rows {found}. Later runs keep to that.{advice}"


def _notes(
    config: ClassifierTrainerConfig, plan: FeaturePlan, trainer: NetworkTrainer, ensemble: Ensemble, training_rows: int
) -> list[str]:
    builder = trainer.builder
    notes = [f"Trained on {devices.describe(trainer.strategy)}."]
    if unused_gpu := devices.unused_gpu_note():
        notes.append(unused_gpu)
    if builder.token_rows and builder.token_rows.coverage:
        notes.append(builder.token_rows.coverage)
    if config.winner:
        notes.append(_describe_winner(config.winner, training_rows))
    notes += ensemble.notes
    notes += [note for record in ensemble.kept for note in record.notes]
    if plan.truncated_share and any(find_model(record.settings.model).reads.tokenizer for record in ensemble.kept):
        notes.append(
            f"The networks read the first {plan.max_length:,} tokens (text.max_length), "
            f"which cuts {plan.truncated_share:.1%} of the training texts."
        )
    if unused := unused_settings(config, plan, ensemble.tried, builder.has_vectors):
        models = " or ".join(record.name for record in ensemble.tried)
        notes.append(f"These settings had no effect on {models}: {', '.join(unused)}.")
    if not builder.encoder and config.classifier.model == AUTO:
        notes.append(ENCODER_ADVICE)
    return notes
