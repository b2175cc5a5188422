"""Builds any model of the registry: afresh for training, or again around its saved weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from ...config.sections.classifier import ClassifierSettings
from .blueprint import Blueprint
from .encoder_data import EncoderData
from .network import Network, SequenceNetwork
from .networks.entry import Recipe
from .networks.registry import find_model
from .saved_network import SavedNetwork
from .spelling import with_spelling
from .task import Task
from .token_rows import TokenRows
from .training.rows import LabelledRows


@dataclass(frozen=True)
class NetworkBuilder:
    """Holds what all the networks of one run share: the task, and the features that the Transform made."""

    task: Task
    token_rows: TokenRows | None
    ngram_features: Sequence[str]
    seed: int
    encoder: EncoderData | None = None

    @property
    def has_vectors(self) -> bool:
        return self.token_rows is not None and self.token_rows.vectors is not None

    def recipe(self, settings: ClassifierSettings) -> Recipe:
        own = find_model(settings.model).recipe_for(len(self.task.labels))
        return own.with_settings(settings, self.has_vectors)

    def build(self, settings: ClassifierSettings, rows: LabelledRows, growth: int = 1) -> tuple[Network, Blueprint]:
        """An untrained network for these rows, and its blueprint. Its batches are `growth` times the model's own."""
        blueprint = self._blueprint(settings, growth)
        if survey := find_model(settings.model).survey:
            blueprint.statistics = survey(blueprint, rows)
        return self._network(settings.model, blueprint), blueprint

    def load(self, saved: SavedNetwork) -> Network:
        blueprint = self._blueprint(saved.record.settings)
        blueprint.statistics, values = saved.read_weights()
        network = self._network(saved.record.settings.model, blueprint)
        for variable, value in zip(network.state, values, strict=True):
            variable.assign(value)
        return network

    def _blueprint(self, settings: ClassifierSettings, growth: int = 1) -> Blueprint:
        return Blueprint(
            settings=find_model(settings.model).own_settings(settings),
            recipe=self.recipe(settings).grown(growth),
            token_rows=self.token_rows,
            ngram_features=self.ngram_features,
            outputs=self.task.outputs,
            random=np.random.default_rng(self.seed),
            multi_label=self.task.multi_label,
            encoder=self.encoder,
        )

    def _network(self, name: str, blueprint: Blueprint) -> Network:
        keras.utils.set_random_seed(self.seed)
        built = find_model(name).build(blueprint)
        if isinstance(built, Network):
            return built
        assert self.token_rows, "a Keras model reads token ids"
        return with_spelling(SequenceNetwork(built, self.token_rows, blueprint.tables), blueprint.tables)
