from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from textmill.components.gate import score_rules as rules
from textmill.components.gate.changes import drift
from textmill.components.gate.statistics import Change, f1_effects, score_interval
from textmill.config.sections.gate import Floor, GateSettings
from textmill.formats.records.verdict import DataSummary, Memory
from textmill.models.outcomes import Outcomes

DEFAULTS = GateSettings()
TRUTH = np.arange(1000) % 2


def outcomes(truth, answers, labels="abc"):
    matrices = (sparse.csr_array(np.eye(len(labels), dtype=np.int8)[ids]) for ids in (truth, answers))
    return Outcomes(list(labels), *matrices, np.array(answers), np.ones(len(truth)), np.ones(len(truth), bool))


def wrong_on(rows, truth=TRUTH):
    return outcomes(truth, np.where(np.isin(np.arange(len(truth)), rows), 1 - truth, truth))


def contests(served, candidate, needs_proof=False):
    return [rules.Contest(served, candidate, ["accuracy", "macro_f1"], "rows", needs_proof=needs_proof)]


def worse(served, candidate, needs_proof=False, **memory):
    return list(rules.worse_scores(contests(served, candidate, needs_proof), Memory(**memory), [], DEFAULTS))


def test_a_fall_is_refused_with_its_paired_interval_and_the_setting_that_accepts_it():
    (reason,) = worse(wrong_on(range(100)), wrong_on(range(20, 150)))
    assert reason.startswith("Accuracy went from 90.0% to 87.0% (-3.0 points; 95% interval -4.7 to -1.3) on 1,000 rows")
    assert reason.endswith("run once with gate.tolerance=0.04.")


def test_a_small_fall_passes_until_such_falls_add_up():
    served, candidate = wrong_on(range(100)), wrong_on(range(108))
    assert worse(served, candidate) == []
    assert "With 0.8 points lost by earlier releases" in worse(served, candidate, shortfalls={"accuracy": 0.008})[0]
    assert worse(served, candidate, shortfalls={"accuracy": 0.008}, shortfall_errors={"accuracy": 0.02}) == []


def test_on_few_rows_a_tie_passes_unless_proof_is_needed():
    served, other = wrong_on(range(10), TRUTH[:100]), wrong_on(range(5, 15), TRUTH[:100])
    assert worse(served, other) == []
    assert "too few rows to rule out a fall of 3 points" in worse(served, other, needs_proof=True)[0]


@pytest.mark.parametrize("rows", [30, 100, 140, 200, 400])
def test_a_model_that_is_three_points_worse_rarely_proves_itself_even_if_it_seldom_disagrees(rows):
    served = wrong_on([], TRUTH[:rows])
    passing = [lost for lost in range(8) if not worse(served, wrong_on(range(lost), TRUTH[:rows]), needs_proof=True)]
    assert stats.binom.pmf(passing, rows, 0.03).sum() <= 0.05
    assert bool(passing) == (rows >= 140)


def test_macro_f1_and_recall_notice_a_lost_class_that_accuracy_hides():
    truth = np.append(TRUTH, [2] * 10)
    served, candidate = outcomes(truth, truth), outcomes(truth, truth % 2)
    assert [reason[:8] for reason in worse(served, candidate)] == ["Macro-F1"]
    (reason,) = rules.collapsed_classes(contests(served, candidate), DEFAULTS)
    assert reason.startswith("Recall of 'c' collapsed from 100% to 0% on its 10 test rows.")


def test_one_lost_row_is_no_collapse_and_no_clear_fall():
    truth = np.append(TRUTH, [2])
    served, candidate = outcomes(truth, truth), outcomes(truth, truth % 2)
    assert not list(rules.collapsed_classes(contests(served, candidate), DEFAULTS))
    assert not Change.in_metric(served, candidate, "macro_f1").is_clear_fall


@pytest.mark.parametrize("metric", ["macro_f1", "micro_f1"])
@given(seed=st.integers(0, 1000))
def test_a_rows_effect_is_what_changing_its_answer_alone_does(metric, seed):
    truth, before, after = np.random.default_rng(seed).integers(0, 3, (3, 300))
    served, first_changed = outcomes(truth, before), outcomes(truth, [after[0], *before[1:]])
    effect = f1_effects(served, outcomes(truth, after), metric)[0]
    assert effect == pytest.approx(first_changed.score(metric) - served.score(metric), abs=1e-4)


@given(seed=st.integers(0, 1000))
def test_rows_with_counts_score_and_compare_as_their_copies_do(seed):
    random = np.random.default_rng(seed)
    (truth, before, after), counts = random.integers(0, 3, (3, 20)), random.integers(1, 300, 20)
    varied = {"confidence": random.random(20), "accepted": np.append(True, random.random(19) < 0.7)}

    def figures(copies, counts):
        own = {name: values.repeat(copies) for name, values in varied.items()} | {"counts": counts}
        old, new = (replace(outcomes(truth.repeat(copies), ids.repeat(copies)), **own) for ids in (before, after))
        changes = [Change.in_metric(old, new, metric) for metric in ("accuracy", "macro_f1", "micro_f1")]
        changes += [Change.in_coverage(old, new, paired) for paired in (True, False)]
        numbers = [*new.metrics(True, True).values(), *new.per_class()["a"].values(), *score_interval(new, "accuracy")]
        reasons = [*rules.no_better_than_guessing(new, "accuracy", DEFAULTS)]
        reasons += rules.collapsed_classes(contests(old, new), DEFAULTS)
        return [*numbers, *(number for change in changes for number in astuple(change)), *reasons]

    assert figures(1, counts) == pytest.approx(figures(counts, None))


def test_a_scores_interval_holds_on_few_rows_and_widens_for_a_rare_class():
    assert score_interval(wrong_on([], TRUTH[:30]), "accuracy") == pytest.approx((0.886, 1), abs=0.001)
    rare = outcomes(np.append(TRUTH, [2] * 4), np.append(TRUTH, [2, 2, 0, 0]))
    assert np.ptp(score_interval(rare, "macro_f1")) > 10 * np.ptp(score_interval(rare, "accuracy"))


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_random_answers_rarely_pass_for_better_than_the_commonest_label(metric):
    guesses = [outcomes(TRUTH, answers) for answers in np.random.default_rng(0).integers(0, 2, (100, 1000))]
    assert sum(not list(rules.no_better_than_guessing(guess, metric, DEFAULTS)) for guess in guesses) <= 5
    assert not list(rules.no_better_than_guessing(wrong_on(range(400)), metric, DEFAULTS))


def test_the_commonest_label_alone_is_refused_however_common():
    truth = np.array([0] * 95 + [1] * 5)
    (reason,) = rules.no_better_than_guessing(outcomes(truth, truth * 0), "accuracy", DEFAULTS)
    assert "95.0% of always answering 'a'" in reason


@pytest.mark.parametrize(
    ("floor", "expected"),
    [
        ({}, []),
        ({"at_least": 0.95}, ["Accuracy is 90.0% on the 1,000 test rows, below the floor of 95.0%."]),
        ({"max_length": 199}, ["50.0% on the 200 test rows with at most 199 characters"]),
        ({"column": "lang"}, ["80.0% on the 500 test rows with lang 'de'"]),
        ({"column": "lang", "value": "en"}, []),
        ({"label": "b", "metric": "recall", "at_least": 0.91}, ["Recall is 90.0% on the 500 test rows with label 'b'"]),
        ({"label": "typo"}, ["There is no test row with label 'typo'"]),
    ],
)
def test_floors(floor, expected):
    cells = np.repeat(["de", "en"], 500).astype(object) if "column" in floor else None
    reasons = list(rules.below_floor(wrong_on(range(100)), Floor(**{"at_least": 0.85} | floor), np.arange(1000), cells))
    assert len(reasons) == len(expected)
    assert all(part in reason for part, reason in zip(expected, reasons, strict=True))


def test_drift_says_only_what_moved():
    then = DataSummary(rows=9, label_shares={"a": 0.5, "b": 0.5}, median_length=100, unknown_rate=0.05)
    assert not list(drift.what_moved(then, then.model_copy(update={"median_length": 105}), 0.06))
    now = then.model_copy(update={"label_shares": {"a": 0.8, "b": 0.2}, "median_length": 40})
    shares, length, words = drift.what_moved(then, now, 0.3)
    assert "'a' 50% to 80%" in shares and "100 to 40" in length and "30.0%" in words
