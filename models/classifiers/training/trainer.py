"""Builds and trains any one of the models by name."""

import importlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ....config.errors import InputError
from ....config.sections.classifier import ClassifierSettings
from ..blueprint import Blueprint, Recipe
from ..networks import average, bigru, bilstm, cnn, ngram
from ..networks.network import Network, SequenceNetwork
from ..task import Task
from ..token_rows import Lexicon
from .board import Board
from .checkpoint import State
from .loop import LEAST_STEPS, Report, fit
from .rows import Rows
from .steps import Steps

SEQUENCE_MODELS: dict[str, Any] = {"average": average, "cnn": cnn, "bigru": bigru, "bilstm": bilstm}
RECIPES = {"ngram": ngram.RECIPE} | {name: module.RECIPE for name, module in SEQUENCE_MODELS.items()}


@dataclass(frozen=True)
class Member:
    name: str
    settings: ClassifierSettings
    steps: Steps
    state: State


@dataclass(frozen=True)
class Workshop:
    """What the models of one run have in common."""

    task: Task
    lexicon: Lexicon
    bags: Sequence[str]
    strategy: tf.distribute.Strategy
    seed: int
    checkpoints: Path
    tensorboard: Path | None = None

    def prepare(self, settings: ClassifierSettings, rows: Rows) -> tuple[Steps, int]:
        """A new network's steps, and the number of rows."""
        count, weight = np.sum([(len(pool), pool["weight"].to_numpy().sum()) for pool in rows.pools([])], 0)
        if not weight:
            raise InputError("Every training row has the weight 0. Check data.weight_column.")
        recipe = RECIPES.get(settings.model, Recipe()).under(settings, self.lexicon.vectors is not None)
        if settings.epochs is None:
            recipe = replace(
                recipe, epochs=max(recipe.epochs, math.ceil(LEAST_STEPS / math.ceil(count / recipe.batch_size)))
            )
        keras.utils.set_random_seed(self.seed)
        blueprint = Blueprint(settings, recipe, self.lexicon, self.task.outputs, np.random.default_rng(self.seed))
        with self.strategy.scope():
            network = self._build(blueprint, rows)
        return Steps(network, self.task, recipe, self.strategy, float(weight / count)), int(count)

    def train(
        self,
        name: str,
        settings: ClassifierSettings,
        rows: Rows,
        validation: Rows | None,
        report: Report = lambda *_: None,
    ) -> Member:
        steps, count = self.prepare(settings, rows)
        board = Board(self.tensorboard / name, steps, rows) if self.tensorboard and validation else None
        file = self.checkpoints / f"{name.replace(':', '.')}{'' if validation else '-refit'}.npz"
        state = fit(steps, rows, count, validation, seed=self.seed, checkpoint_file=file, board=board, report=report)
        return Member(name, settings, steps, state)

    def _build(self, blueprint: Blueprint, rows: Rows) -> Network:
        name = blueprint.settings.model
        if name == "ngram":
            return ngram.NgramNetwork(blueprint, self.bags, rows)
        model = SEQUENCE_MODELS[name].build(blueprint) if name in SEQUENCE_MODELS else _own_model(name, blueprint)
        return SequenceNetwork(model, self.lexicon)


def _own_model(path: str, blueprint: Blueprint) -> keras.Model:
    module, _, function = path.partition(":")
    try:
        build = getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot load classifier.model {path}: {error}.") from error
    model = build(blueprint)
    if getattr(model, "output_shape", None) != (None, blueprint.outputs):
        raise InputError(
            f"{path} must return keras.Model(blueprint.ids(), logits), with logits of shape (None, blueprint.outputs)."
        )
    return model
