"""Asks Optuna what to try next."""

import json
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ....config.sections.search import Range, Span
from ....formats.records.search import Trial
from .space import Space, Values, checked_value

RANDOM_TRIALS = 3
"""Of each model, before Optuna's estimator goes by the results. Its default of ten would use up a short search."""
MOST_DRAWS = 100
"""If so many draws give nothing new, the space has no more to try."""


def next_values(space: Space, trials: Sequence[Trial], seed: int) -> Values | None:
    """Values that none of this model's `trials` has had, or None if there are no more.

    It goes by the trials alone, so a search that was killed needs no other state.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {key: _distribution(key, own) for key, own in space.ranges.items()}
    own_seed = (seed + len(trials)) % 2**32
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=own_seed)
    study = optuna.create_study(sampler=sampler)
    scored = [trial.relative_loss for trial in trials if trial.relative_loss is not None]
    for trial in trials:
        if trial.drawn:
            loss = max(scored, default=1) if trial.relative_loss is None else trial.relative_loss
            study.add_trial(optuna.trial.create_trial(params=trial.drawn, distributions=distributions, value=loss))
    at_random = optuna.samplers.RandomSampler(own_seed)
    for _ in range(MOST_DRAWS):
        drawn = {key: _rounded(value, space.ranges[key]) for key, value in study.ask(distributions).params.items()}
        if all(values_of(space, drawn) != trial.values for trial in trials):
            return drawn
        study.sampler = at_random
    return None


def values_of(space: Space, drawn: Values) -> Values:
    """All the settings of a network, from what `next_values` has drawn."""
    decoded = {key: json.loads(value) if isinstance(value, str) else value for key, value in drawn.items()}
    return space.fixed | {key: checked_value(key, value) for key, value in decoded.items()}


def _distribution(key: str, values: Range) -> BaseDistribution:
    if not isinstance(values, Span):
        return CategoricalDistribution([json.dumps(choice) for choice in values])  # Optuna's choices cannot be lists
    if isinstance(checked_value(key, values.low), int):
        return IntDistribution(int(values.low), int(values.high), values.log)
    return FloatDistribution(values.low, values.high, values.log)


def _rounded(value: Any, values: Range) -> Any:
    """A fraction to two digits, which is as far as they matter, and is pleasant to read in a settings file."""
    if isinstance(value, float) and isinstance(values, Span):
        return min(max(float(f"{value:.2g}"), values.low), values.high)
    return value
