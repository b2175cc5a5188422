"""A whole search: the default networks, then trials until the time is up, then the choice."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace

from ....config.sections.classifier import AUTO, ClassifierSettings
from ....config.sections.search import SearchSettings
from ....formats.records.search import SearchRecord, Trial
from ..builder import NetworkBuilder
from ..networks.encoder import FROZEN
from ..selection import auto, with_encoder
from ..selection.blend import Blend
from ..training.rows import LabelledRows
from ..training.trainer import NetworkTrainer
from . import choice, sampler
from .budget import Budget, OutOfTime
from .folds import make_folds
from .journal import Journal
from .space import Space, Values, models_to_search, ranges_for
from .trials import TrialRunner

LEAST_ROWS = 20
"""Fewer held-out rows could show no gain."""
PROMISING_SHARES = 4
"""A model that has gained gets so many times the time of one that has not."""
FITS_TO_CHOOSE, LEAST_RESERVE = 30, 0.5
"""Choosing the winner takes about as long as so many fits of the default blend, and so many seconds more."""


def search_settings(
    trainer: NetworkTrainer,
    classifier: ClassifierSettings,
    search: SearchSettings,
    rows: LabelledRows,
    validation: LabelledRows,
    cross_validates: bool,
    budget: Budget,
) -> SearchRecord:
    """Look for networks that beat the run's own. A rerun with the same `trainer.folder` goes on where this stopped."""
    builder, journal = trainer.builder, Journal(trainer.folder)
    budget.charge(journal.trials[-1].ended_at if journal.trials else 0)
    defaults = _default_networks(classifier, builder, auto.tokens_to_read(rows))
    spaces = _spaces(classifier, search, builder, defaults)
    folds = make_folds(rows, validation, builder.encoder, cross_validates)
    if not spaces:
        return SearchRecord(skipped="the settings leave it nothing to try")
    if sum(len(fold.truth) for fold in folds) < LEAST_ROWS:
        return SearchRecord(skipped=f"it takes at least {LEAST_ROWS} held-out rows to judge a trial")

    blends = classifier.model == AUTO
    in_scratch = replace(trainer, folder=trainer.folder / "training")
    runner = TrialRunner(in_scratch, classifier, folds, journal, budget, blends)
    with contextlib.suppress(OutOfTime):
        runner.run_defaults(defaults)
        budget.reserve = _seconds_to_choose(runner)
        _run_trials(runner, spaces, search.trials)
    record = _choose(runner)
    record.seconds = budget.spent
    return record


def changes_for(record: SearchRecord, classifier: ClassifierSettings) -> Values:
    """The keys of the `classifier` section that make a run train the search's winner. Empty if the default stays."""
    networks = [trial.values for trial in record.trials if trial.number in record.kept]
    if classifier.model == AUTO:
        return {"networks": networks} if networks else {}
    return {key: value for own in networks if own["model"] != FROZEN for key, value in own.items() if key != "model"}


def _default_networks(classifier: ClassifierSettings, builder: NetworkBuilder, tokens: int) -> list[Values]:
    """A frozen head stands for any encoder, as fine-tuning takes too long for a trial."""
    networks = list(auto.networks_to_try(classifier, builder.has_vectors, tokens).values())
    if not builder.encoder:
        return networks
    head = with_encoder.head_values(classifier)
    return [*networks, head] if builder.encoder.settings.blend else [head]


def _spaces(
    classifier: ClassifierSettings,
    search: SearchSettings,
    builder: NetworkBuilder,
    defaults: Sequence[Values],
) -> list[Space]:
    """A space for each model that has something to try. It lies around that model's first default network."""
    starts = {values["model"]: values for values in reversed(defaults)}
    usual = [values["model"] for values in defaults]
    encoder, spaces = builder.encoder, []
    for model in dict.fromkeys(models_to_search(search, classifier, usual)):
        if encoder and (with_encoder.should_fine_tune(encoder) if model == FROZEN else not encoder.settings.blend):
            continue  # the run would not use such a network
        ranges = ranges_for(model, search, classifier)
        if builder.has_vectors:
            ranges.pop("embedding_dim", None)
        if ranges:
            spaces.append(Space(starts.get(model, {"model": model}), ranges))
    return spaces


def _run_trials(runner: TrialRunner, spaces: list[Space], most_trials: int | None) -> None:
    """Share out the time among the models, and not the trials, so that a slow one cannot crowd out the others."""
    journal, open_spaces = runner.journal, list(spaces)
    while open_spaces and len(journal.trials) - len(runner.defaults) != most_trials:
        space = min(open_spaces, key=lambda space: _time_had(journal.of_model(space.model)))
        if drawn := sampler.next_values(space, journal.of_model(space.model), runner.trainer.builder.seed):
            runner.run(Trial(values=sampler.values_of(space, drawn), drawn=drawn))
        else:
            open_spaces.remove(space)


def _time_had(trials: Sequence[Trial]) -> float:
    """The seconds of one model's trials. They count for less once one of them has gained on the default."""
    has_gained = any(not trial.stopped and (trial.relative_loss or 1) < 1 - auto.LEAST_GAIN for trial in trials)
    return sum(trial.seconds for trial in trials if not trial.is_default) / (PROMISING_SHARES if has_gained else 1)


def _seconds_to_choose(runner: TrialRunner) -> float:
    logits, truth, started = runner.journal.logits(runner.defaults), runner.truth, time.monotonic()
    Blend.fit(logits, truth, runner.trainer.builder.task.multi_label)
    return min(LEAST_RESERVE + FITS_TO_CHOOSE * (time.monotonic() - started), runner.budget.seconds / 4)


def _choose(runner: TrialRunner) -> SearchRecord:
    task, trials, defaults = runner.trainer.builder.task, runner.journal.trials, len(runner.defaults)
    offered = choice.shortlist(trials)
    if len(trials) == defaults or len(runner.truth) < LEAST_ROWS:
        return SearchRecord(trials=trials, skipped="its time was up before any trial could be judged")
    if len(offered) == defaults:
        return SearchRecord(trials=trials, skipped="no trial showed a gain")
    logits, truth = runner.journal.logits(offered), runner.truth
    choose = choice.chooser_among(offered, runner.blends, task.multi_label)
    gain = choice.gain_of_choosing(choose, logits, defaults, truth, task)
    chosen = [offered[place] for place in choose(logits, truth)] if gain.is_beyond_noise else []
    is_new = not all(trial.is_default for trial in chosen)
    return SearchRecord(trials=trials, gain=gain, kept=[trial.number for trial in chosen] if is_new else [])
