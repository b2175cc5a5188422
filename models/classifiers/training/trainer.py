"""Trains any one model by its settings, and saves it."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import tensorflow as tf

from ....config.errors import InputError
from ....config.processes.hardware import usable_cpus
from ....config.sections.classifier import ClassifierSettings
from ....formats.records.manifest import Epoch
from ... import devices
from ..blueprint import Blueprint
from ..builder import NetworkBuilder
from ..networks.registry import find_model
from ..saved_network import NetworkRecord, SavedNetwork
from .board import Board
from .input import TrainingInput
from .loop import Report, TrainingLoop
from .rows import LabelledRows
from .sizing import LARGE_DATA_ROWS, Workload, batch_growth, default_epochs
from .steps import TrainingSteps

LOOP_SETTINGS = {"epochs", "batch_size", "optimizer", "learning_rate", "warmup", "decay", "weight_decay", "clip_norm"}
"""The keys of the `classifier` section that take effect whatever the model."""
ROWS_TO_MEASURE = 5000
MOST_AT_ONCE, MOST_TARGETS_SIDE_BY_SIDE = 3, 5_000_000
"""Of networks that train together, and of their rows times their labels, so that memory stays near that of one."""


class Order(NamedTuple):
    """The arguments of one `NetworkTrainer.train`."""

    name: str
    settings: ClassifierSettings
    rows: LabelledRows
    validation: LabelledRows | None = None
    report: Report = lambda *_: None


@dataclass(frozen=True)
class NetworkTrainer:
    """The first stage: from settings and rows to a saved network."""

    builder: NetworkBuilder
    strategy: tf.distribute.Strategy
    folder: Path
    """For checkpoints and saved networks. A rerun with the same folder goes on where a killed run stopped."""
    tensorboard: Path | None = None
    sizes_for_gpus: bool = field(default_factory=devices.has_gpu)

    def train(
        self,
        name: str,
        settings: ClassifierSettings,
        rows: LabelledRows,
        validation: LabelledRows | None = None,
        report: Report = lambda *_: None,
    ) -> SavedNetwork:
        """Train a network to its end, and save it under a `name` that no other in the folder has."""
        return self._prepared(Order(name, settings, rows, validation, report))()

    def train_all(self, orders: Sequence[Order]) -> list[SavedNetwork]:
        """Train several networks, with the same results as one by one. Small ones on a CPU train side by side.

        The ops of such a network's step are too small to share among cores, so one alone would leave cores idle.
        """
        if len(orders) < 2 or not self._has_room_for_several(orders[0].rows):
            return [self._prepared(order)() for order in orders]
        groups = (orders[first : first + MOST_AT_ONCE] for first in range(0, len(orders), MOST_AT_ONCE))
        return [saved for group in groups for saved in self._side_by_side(group)]

    def _has_room_for_several(self, rows: LabelledRows) -> bool:
        most_rows = min(LARGE_DATA_ROWS, MOST_TARGETS_SIDE_BY_SIDE // len(rows.labels))
        has_idle_cores = usable_cpus() > 1 and self.strategy.num_replicas_in_sync == 1 and not devices.has_gpu()
        return has_idle_cores and rows.first(most_rows).totals()[0] < most_rows

    def _side_by_side(self, orders: Sequence[Order]) -> list[SavedNetwork]:
        is_over = threading.Event()

        def stoppable(order: Order) -> Order:
            def report(share: float, detail: str, history: Sequence[Epoch]) -> None:
                if is_over.is_set():  # another has failed, or the user has interrupted
                    raise CancelledError
                order.report(share, detail, history)

            return order._replace(report=report)

        # All are built first. Building sets the global seed, which clears what TensorFlow's running functions rely on.
        trainings = [self._prepared(stoppable(order)) for order in orders]
        with ThreadPoolExecutor(len(trainings)) as pool:
            futures = [pool.submit(training) for training in trainings]
            try:
                for future in as_completed(futures):
                    future.result()
            finally:
                is_over.set()
        return [future.result() for future in futures]

    def _prepared(self, order: Order) -> Callable[[], SavedNetwork]:
        """Build the network, and give the function that trains and saves it."""
        name, settings, rows, validation, report = order
        stem = name.replace(":", ".")  # some shared volumes refuse a colon
        file = self.folder / f"{stem}.npz"
        if file.exists():
            return lambda: SavedNetwork.read(file)
        row_count, total_weight = rows.totals()
        if not total_weight:
            raise InputError("Every training row has the weight 0. Check data.weight_column.")

        growth = self._growth(settings, rows, row_count)
        with self.strategy.scope():
            network, blueprint = self.builder.build(settings, rows, growth)
        recipe, task = blueprint.recipe, self.builder.task
        if growth > 1:
            blueprint.notes.append(f"trained in batches of {recipe.batch_size:,} rows.")
        source = TrainingInput(network, rows, row_count, recipe.batch_size, self.strategy, self.builder.seed)
        if settings.epochs is None:
            recipe = replace(recipe, epochs=default_epochs(recipe, row_count))
        total_steps = recipe.epochs * source.steps_per_epoch
        steps = TrainingSteps(network, task, recipe, self.strategy, total_steps, total_weight / row_count)

        board = Board(self.tensorboard / name, network, rows) if self.tensorboard and validation else None
        # A rerun on other devices may have other batches, and then the checkpoint's steps would mean nothing to it.
        checkpoint_file = self.folder / f"{stem}.checkpoint-{recipe.batch_size}.npz"
        loop = TrainingLoop(steps, source, validation, checkpoint_file, board, report)

        def train_and_save() -> SavedNetwork:
            state = loop.run()
            record = NetworkRecord(
                name=name,
                settings=settings,
                used_settings=_used_settings(blueprint),
                history=state.history,
                best_epoch=state.best_epoch,
                parameters=sum(math.prod(weight.shape) for weight in network.model.trainable_weights),
                statistics_layout={group: len(arrays) for group, arrays in blueprint.statistics.items()},
                notes=[f"{name} {note}" for note in blueprint.notes],
            )
            logits = loop.predictor.logits(validation) if validation else np.zeros((0, len(task.labels)))
            saved = SavedNetwork.write(file, record, logits, blueprint.statistics, network.state)
            checkpoint_file.unlink(missing_ok=True)
            return saved

        return train_and_save

    def _growth(self, settings: ClassifierSettings, rows: LabelledRows, row_count: int) -> int:
        """The factor for the model's own batch size. One that the user has set stays as it is."""
        if settings.batch_size:
            return 1
        longest, token_rows = 1, self.builder.token_rows
        if token_rows and find_model(settings.model).reads.tokenizer:
            sample = next(rows.first(ROWS_TO_MEASURE).pools([token_rows.feature]))
            longest = max(1, pc.max(pc.list_value_length(sample[token_rows.feature])).as_py())
        replicas, labels = self.strategy.num_replicas_in_sync, len(self.builder.task.labels)
        work = Workload(replicas, self.sizes_for_gpus, row_count, labels, longest)
        return batch_growth(self.builder.recipe(settings), work)


def _used_settings(blueprint: Blueprint) -> set[str]:
    early_stopping = set() if blueprint.recipe.decay else {"patience"}
    return LOOP_SETTINGS | early_stopping | blueprint.used_settings | set(type(blueprint.settings).model_fields)
