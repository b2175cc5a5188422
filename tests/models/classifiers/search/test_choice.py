import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.config.sections.classifier import ClassifierSettings
from textmill.formats.records.search import Trial
from textmill.models.classifiers.search.budget import Budget, OutOfTime
from textmill.models.classifiers.search.choice import chooser_among, gain_of_choosing
from textmill.models.classifiers.task import Task

TASK = Task.of({"a": 1, "b": 1, "c": 1}, False, ClassifierSettings())


def networks(random, strengths, rows=400):
    """Truth [rows, 3], and logits [networks, rows, 3] that see it with these strengths through noise of their own."""
    truth = np.eye(3, dtype=bool)[random.integers(3, size=rows)]
    return np.stack([strength * truth + random.normal(size=truth.shape) for strength in strengths]), truth


def trials_of(*models):
    return [Trial(values={"model": model}) for model in models]


def test_the_best_of_many_equal_networks_seldom_passes_for_a_gain():
    random, choose, passed, looked_better = (
        np.random.default_rng(0),
        chooser_among(trials_of(*"x" * 8), False, False),
        0,
        0,
    )
    for _ in range(40):
        logits, truth = networks(random, [1.5] * 8)
        looked_better += choose(logits, truth) != [0]
        passed += gain_of_choosing(choose, logits, 1, truth, TASK).is_beyond_noise
    assert looked_better > 30 and passed <= 3


def test_a_better_network_is_chosen_and_its_gain_measured():
    logits, truth = networks(np.random.default_rng(0), [1.5, 1.5, 2.5])
    choose = chooser_among(trials_of(*"xxx"), blends=False, multi_label=False)
    gain = gain_of_choosing(choose, logits, 1, truth, TASK)
    assert choose(logits, truth) == [2] and gain.is_beyond_noise
    own_scores = (logits.argmax(axis=2) == truth.argmax(axis=1)).mean(axis=1)
    assert (gain.default_score, gain.score) == pytest.approx((own_scores[0], own_scores[2]))


def test_a_blend_has_one_head_and_at_most_four_networks():
    logits, truth = networks(np.random.default_rng(0), [0.5, 1, 1, 1, 1, 1, 2])
    chosen = chooser_among(trials_of("encoder", *"xxxxx", "encoder"), blends=True, multi_label=False)(logits, truth)
    assert len(chosen) == 4 and 6 in chosen and 0 not in chosen


@given(st.floats(10, 100), st.floats(0, 5), st.lists(st.floats(0.01, 1), min_size=1))
def test_work_in_pieces_stops_within_the_budget_and_uses_most_of_it(seconds, reserve, pieces):
    now = [7.0]
    budget = Budget(seconds, lambda: now[0])
    budget.reserve = reserve
    with pytest.raises(OutOfTime):
        for piece in sorted(pieces, reverse=True) * 10_000:
            now[0] += piece
            budget.check()
    assert seconds - reserve - 1.001 <= budget.spent <= seconds - reserve + 1e-6
