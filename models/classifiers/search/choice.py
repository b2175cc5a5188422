"""Which of a search's networks to keep, and whether they beat the default ones beyond noise."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from ....formats.records.search import Gain, Trial
from ..networks.encoder import FROZEN
from ..selection.auto import improving_the_blend
from ..selection.blend import Blend
from ..task import Task

BEST_OF_EACH_MODEL = 2
MOST_NETWORKS = 4
"""In a blend, so that training and serving stay quick."""

Chooser = Callable[[np.ndarray, np.ndarray], list[int]]
"""From logits [networks, rows, labels] and truth [rows, labels] to the places of the networks to keep."""


def shortlist(trials: Sequence[Trial]) -> list[Trial]:
    """The default networks, and then the best finished trials of each model that gain on them."""
    gainers = [trial for trial in trials if not trial.stopped and (trial.relative_loss or 1) < 1]
    best: list[Trial] = []
    for trial in sorted(gainers, key=lambda trial: trial.relative_loss or 1):
        if sum(own.model == trial.model for own in best) < BEST_OF_EACH_MODEL:
            best.append(trial)
    return [trial for trial in trials if trial.is_default] + best


def chooser_among(trials: Sequence[Trial], blends: bool, multi_label: bool) -> Chooser:
    """It keeps the best of any encoder's heads, and beside it the best network, or several if the run `blends`."""
    heads = [place for place, trial in enumerate(trials) if trial.model == FROZEN]
    others = [place for place in range(len(trials)) if place not in heads]

    def choose(logits: np.ndarray, truth: np.ndarray) -> list[int]:
        head = sorted(heads, key=lambda place: Blend.fit(logits[[place]], truth, multi_label).loss)[:1]
        offered = [*head, *others]
        most = MOST_NETWORKS if blends else len(head) + 1
        return [offered[place] for place in improving_the_blend(logits[offered], truth, multi_label, len(head), most)]

    return choose


def gain_of_choosing(choose: Chooser, logits: np.ndarray, defaults: int, truth: np.ndarray, task: Task) -> Gain:
    """How much better the chosen networks are than the first `defaults` of logits [networks, rows, labels].

    The best of many always looks good on the rows that chose it. So each half of the rows judges the other's choice.
    """
    scores = np.zeros((2, *truth.shape))  # [default or chosen, rows, labels]
    losses = np.zeros((2, len(truth)))
    is_even = np.arange(len(truth)) % 2 == 0
    for chooses in (is_even, ~is_even):
        teams = list(range(defaults)), choose(logits[:, chooses], truth[chooses])
        for side, team in enumerate(teams):
            blend = Blend.fit(logits[team][:, chooses], truth[chooses], task.multi_label)
            judged = logits[team][:, ~chooses]
            scores[side, ~chooses] = blend.scores(judged)
            losses[side, ~chooses] = blend.row_losses(judged, truth[~chooses])
    default_score, score = (task.score(own, sparse.csr_array(truth, dtype=np.int8)) for own in scores)
    saved = (losses[0] - losses[1]) / losses[0].mean()  # [rows]
    return Gain(
        metric=task.metric,
        rows=len(truth),
        default_score=default_score,
        score=score,
        loss_saved=saved.mean(),
        standard_error=saved.std(ddof=1) / math.sqrt(len(saved)),
    )
