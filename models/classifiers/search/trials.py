"""Runs a search's trials. Each trains one network, fold by fold, for as long as it looks promising."""

import gc
import math
import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ....config import progress
from ....config.errors import InputError
from ....config.sections.classifier import ClassifierSettings
from ....formats.records.manifest import Epoch
from ....formats.records.search import Trial
from ..networks.encoder import FROZEN
from ..selection.blend import Blend
from ..training.trainer import NetworkTrainer
from .budget import Budget
from .folds import Fold
from .journal import Journal
from .space import Values

DEFAULTS_SHARE = 0.3
"""Of the budget. The default networks go through no more folds than fit in it, and so then does every trial."""
EARLY, EARLY_SHARE = "early", 1 / 3
"""With only one fold, a trial is first judged after this share of its epochs."""
LEAST_RIVALS = 2
"""A trial is stopped only if so many earlier ones of its model have reached the same stage."""
NO_GAIN = 0.997
"""A trial is also stopped once the loss with it is above this share of the default's."""
TOO_SLOW = 6
"""A network that takes so many times as long as all the default ones together would slow every later run."""


class _Stopped(Exception):
    """Ends a trial in the middle of a training."""


@dataclass(frozen=True)
class TrialRunner:
    """Trains networks within the budget, and adds them to the journal."""

    trainer: NetworkTrainer
    settings: ClassifierSettings
    """The run's own, under each trial's values."""
    folds: list[Fold]
    journal: Journal
    budget: Budget
    blends: bool
    """Whether a trial would join the default networks. If not, it would replace the one of its model."""

    @property
    def defaults(self) -> list[Trial]:
        return [trial for trial in self.journal.trials if trial.is_default]

    @property
    def truth(self) -> np.ndarray:
        """bool [rows, labels], of all the rows that judge a finished trial."""
        return self._truth_of_first(self.defaults[0].rows)

    def run_defaults(self, networks: Sequence[Values]) -> None:
        """Train the networks that the run would have without a search, unless the journal has them already."""
        if len(self.defaults) == len(networks):
            return
        self.journal.trials.clear()  # a kill may have come between two of their files
        trials = [Trial(values=values, is_default=True) for values in networks]
        logits: list[list[np.ndarray]] = [[] for _ in trials]  # by trial, then by fold
        for place, fold in enumerate(self.folds):
            for trial, own in zip(trials, logits, strict=True):
                own.append(self._train(trial, fold))
            seconds_after_next = sum(trial.seconds for trial in trials) * (place + 2) / (place + 1)
            if seconds_after_next > DEFAULTS_SHARE * self.budget.seconds:
                break
        for trial, own in zip(trials, logits, strict=True):
            self._finish(trial, np.concatenate(own))

    def run(self, trial: Trial) -> None:
        """Take a trial through the folds, while it gains on the default and keeps up with its model's earlier ones."""
        defaults, logits = self.defaults, np.zeros((0, len(self.trainer.builder.task.labels)), np.float32)
        default_logits, truth = self.journal.logits(defaults), self.truth
        stays = [own.model != trial.model or (self.blends and trial.model != FROZEN) for own in defaults]
        try:
            for fold in self.folds:
                logits = np.concatenate([logits, self._train(trial, fold)])
                others = default_logits[:, : trial.rows]  # [default networks, rows so far, labels]
                with_trial = np.concatenate([others[stays], logits[None]])
                trial.relative_loss = self._loss(with_trial, truth) / self._loss(others, truth)
                if trial.rows == len(truth):
                    break
                if trial.relative_loss > NO_GAIN:
                    raise _Stopped("no gain")
                self._require_promise(trial, str(trial.rows), trial.relative_loss)
        except _Stopped as stop:
            trial.stopped = str(stop)
        except InputError as error:  # such as a learning rate at which it diverges
            trial.stopped, trial.relative_loss = error.message.partition(":")[0], None
        self._finish(trial, logits)

    def _train(self, trial: Trial, fold: Fold) -> np.ndarray:
        """Train on one fold, add its time and its rows to the trial, and give the logits [held-out rows, labels]."""
        split = fold.encodings if fold.encodings and trial.model == FROZEN else fold.features
        started, defaults = self.budget.spent, self.defaults
        most_seconds = math.inf if trial.is_default else TOO_SLOW * sum(own.seconds for own in defaults)
        has_one_fold = trial.rows == 0 and (trial.is_default or defaults[0].rows == len(fold.truth))

        def watch(share: float, detail: str, history: Sequence[Epoch]) -> None:
            self.budget.check()
            progress.advance(self.budget.spent / self.budget.seconds, f"{self._name(trial)}: {detail}")
            if trial.seconds + self.budget.spent - started > most_seconds:
                raise _Stopped("too slow")
            if has_one_fold and history and share >= EARLY_SHARE and EARLY not in trial.stages:
                self._require_promise(trial, EARLY, 1 - max(epoch.validation_score or 0 for epoch in history))

        self.budget.check()
        shutil.rmtree(self.trainer.folder, ignore_errors=True)  # what the last training left is of no use to this one
        self.trainer.folder.mkdir()
        try:
            settings = self.settings.for_network(trial.values, inherits=trial.model != FROZEN)
            saved = self.trainer.train(trial.model, settings, split.train, split.held_out, watch)
        finally:
            gc.collect()  # TensorFlow's graphs hold their weights in cycles
            trial.seconds += self.budget.spent - started
        trial.rows += len(fold.truth)
        return saved.validation_logits

    def _require_promise(self, trial: Trial, stage: str, loss: float) -> None:
        """Stop a trial whose loss at some stage is above the median of its model's earlier trials."""
        trial.stages[stage] = loss
        rivals = [own.stages[stage] for own in self.journal.of_model(trial.model) if stage in own.stages]
        if not trial.is_default and len(rivals) >= LEAST_RIVALS and loss > statistics.median(rivals):
            raise _Stopped("poor")

    def _finish(self, trial: Trial, logits: np.ndarray) -> None:
        if len(logits):
            truth = self._truth_of_first(len(logits))
            trial.score = self.trainer.builder.task.score(logits, sparse.csr_array(truth, dtype=np.int8))
        trial.ended_at = self.budget.spent
        self.journal.add(trial, logits)

    def _truth_of_first(self, rows: int) -> np.ndarray:
        return np.concatenate([fold.truth for fold in self.folds])[:rows]

    def _loss(self, logits: np.ndarray, truth: np.ndarray) -> float:
        """Of the best blend of logits [networks, rows, labels], which may be for only the first rows of `truth`."""
        return Blend.fit(logits, truth[: logits.shape[1]], self.trainer.builder.task.multi_label).loss

    def _name(self, trial: Trial) -> str:
        return f"default {trial.model}" if trial.is_default else f"trial {len(self.journal.trials) + 1}, {trial.model}"
