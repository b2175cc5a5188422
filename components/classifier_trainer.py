"""The `run_fn` that makes TFX's Trainer train a classifier."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_transform as tft
from tfx.components.trainer.fn_args_utils import FnArgs

from ..config.sections.classifier import ClassifierSettings
from ..formats.records.manifest import EXTRA, ClassifierManifest
from ..formats.records.profile import DataProfile
from ..formats.vectors import WordVectors
from ..models import devices
from ..models.classifiers.export import Transform, write_export
from ..models.classifiers.selection.ensemble import train_ensemble
from ..models.classifiers.task import Task
from ..models.classifiers.token_rows import Lexicon
from ..models.classifiers.training.rows import Rows
from ..models.classifiers.training.trainer import Workshop
from ..transforms.chars import ASCII_SYMBOLS
from ..transforms.plan import Plan
from ..transforms.vocabulary import read_vocabulary
from .io.artifacts import checkpoint_folder, parquet_files, row_groups


def run_fn(fn_args: FnArgs) -> None:
    config, export, graph = fn_args.custom_config, Path(fn_args.serving_model_dir), fn_args.transform_output
    settings, plan, profile = ClassifierSettings(**config["classifier"]), Plan.read(graph), DataProfile.read(graph)
    transform = tft.TFTransformOutput(graph).transform_features_layer()
    workshop = open_workshop(fn_args, transform)
    task = workshop.task
    rows, validation = (read_rows(patterns, task.labels) for patterns in (fn_args.train_files, fn_args.eval_files))

    ensemble = train_ensemble(workshop, settings, rows, validation, profile.rows["train"], read_vocabulary(graph).total)
    write_export(ensemble, task, transform, export)

    notes = [f"Trained on {devices.describe(workshop.strategy)}.", workshop.lexicon.coverage, *ensemble.notes]
    if plan.truncated_share and any(network.pads for network in ensemble.networks):
        notes.append(
            f"The networks read the first {plan.max_length:,} tokens (text.max_length), "
            f"which cuts {plan.truncated_share:.1%} of the training texts."
        )
    ClassifierManifest(
        labels=task.labels,
        multi_label=task.multi_label,
        abstains=ensemble.accept_from is not None,
        needs_text_ops=plan.tokenizer == "subword",
        settings={"text": plan.text.model_dump(), "classifier": settings.model_dump(), "seed": config["seed"]},
        training={
            "model": "+".join(member.name for member in ensemble.members),
            "history": {member.name: member.state.model_dump()["history"] for member in ensemble.members},
            "notes": [note for note in notes if note],
            "code": config["code"],
        },
    ).write(export)
    shutil.rmtree(workshop.checkpoints)


def open_workshop(fn_args: FnArgs, transform: Transform) -> Workshop:
    config, graph = fn_args.custom_config, fn_args.transform_output
    plan, profile = Plan.read(graph), DataProfile.read(graph)
    execution = Path(fn_args.serving_model_dir).parent.name
    return Workshop(
        task=Task.of(profile.labels["train"], profile.multi_label, ClassifierSettings(**config["classifier"])),
        lexicon=_lexicon(plan, graph, fn_args.base_model, transform, config),
        bags=list(plan.bags),
        strategy=devices.mirrored_strategy(config["cpu_devices"]),
        seed=config["seed"],
        checkpoints=checkpoint_folder(fn_args),
        tensorboard=Path(config["tensorboard"], "classifier", execution),
    )


def read_rows(patterns: Sequence[str], labels: Sequence[str]) -> Rows:
    files = parquet_files(patterns)
    return Rows(lambda columns: row_groups(files, columns), labels)


def _lexicon(plan: Plan, graph: str, vectors: str | None, transform: Transform, config: dict[str, Any]) -> Lexicon:
    if plan.tokenizer == "subword":
        return Lexicon("subword", plan.subword_count)
    if plan.tokenizer == "char" and plan.text.alphabet == "ascii":
        return Lexicon("char", ASCII_SYMBOLS)
    vocabulary = read_vocabulary(graph, plan.tokenizer)
    if not vectors:
        return Lexicon.learned(plan.tokenizer, vocabulary)

    def ids_of(words: Sequence[str]) -> np.ndarray:
        first_two = tf.function(
            lambda texts: transform({"text": texts})["word"][:, :2], [tf.TensorSpec([None], tf.string)]
        )
        pieces = [first_two(tf.constant(words[at : at + 4096], tf.string)) for at in range(0, len(words) + 1, 4096)]
        ids = np.concatenate(pieces)
        return np.where(ids[:, 1:].any(1), 0, ids[:, 0])

    loaded = WordVectors.load(Path(vectors) / EXTRA)
    return Lexicon.pretrained(
        vocabulary, loaded, ids_of, config["vectors"]["extra_words"], config["vectors"]["unit_length"], config["seed"]
    )
