import itertools
import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from textmill.config import progress
from textmill.models.classifiers.search import folds
from textmill.models.classifiers.search.budget import Budget
from textmill.models.classifiers.search.search import changes_for, search_settings
from textmill.models.classifiers.training.trainer import NetworkTrainer
from textmill.models.devices import mirrored_strategy
from textmill.pipeline.settings import read_settings

TOO_TIMID = {"model": "average", "learning_rate": 1e-7, "epochs": 2, "decay": True}


@pytest.fixture(scope="module")
def texts(rows_of):
    """Rows whose first id mostly gives the label away. Each pair of rows is one family."""

    def make(count, seed):
        chance = random.Random(seed)
        labels = chance.choices("ab", k=count)
        ids = [[1 + ((label == "a") == (chance.random() < 0.9)), chance.randint(3, 29)] for label in labels]
        rows = rows_of(ids, labels)
        (table,) = rows.read([])
        families = np.repeat([chance.getrandbits(62) for _ in range(count // 2)], 2)
        return replace(rows, read=lambda _: [table.append_column("family", pa.array(families))])

    return make


@pytest.fixture
def search(texts, builder_of, tmp_path, monkeypatch):
    """Its clock counts the reports of progress, so that no test depends on the machine's speed."""
    reports = []
    monkeypatch.setattr(progress, "advance", lambda *report: reports.append(report))

    def run(classifier, ranges, seconds=10**6, cross_validates=False, clock=None, validation_rows=200, **more):
        settings = read_settings({"classifier": classifier, "search": {"ranges": ranges, **more}})
        trainer = NetworkTrainer(builder_of(), mirrored_strategy(), tmp_path)
        rows, budget = (texts(400, 0), texts(validation_rows, 1)), Budget(seconds, clock or reports.__len__)
        record = search_settings(trainer, settings.classifier, settings.search, *rows, cross_validates, budget)
        return record, changes_for(record, settings.classifier)

    return run


def test_it_finds_the_rate_that_works_and_survives_one_that_diverges(search):
    record, changes = search(TOO_TIMID | {"optimizer": "sgd"}, {"learning_rate": [1e-7, 2, 1e30]})
    assert changes == {"learning_rate": 2} and record.gain.score > 0.85 > record.gain.default_score
    assert {trial.values["learning_rate"]: trial.stopped for trial in record.trials[1:]}[1e30] == "Training diverged"
    assert "It found a better average" in str(record)


def test_the_default_stays_and_trials_without_a_gain_skip_the_later_folds(search, monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_ROWS", 250)
    record, changes = search(TOO_TIMID | {"learning_rate": 0.05}, {"learning_rate": [1e-7]}, cross_validates=True)
    default, trial = record.trials
    assert changes == {} and "The default stays, as no trial showed a gain" in str(record)
    assert default.rows > 250 and (trial.rows, trial.stopped) == (200, "no gain")


def test_a_killed_search_goes_on_with_its_trials_and_the_time_that_is_left(search, tmp_path):
    ticks = itertools.count()

    def clock_until_a_trial_is_kept():
        if (tmp_path / "trial-2.npz").exists():
            raise KeyboardInterrupt
        return next(ticks)

    ranges = {"learning_rate": [0.03, 0.05]}
    with pytest.raises(KeyboardInterrupt):
        search(TOO_TIMID, ranges, clock=clock_until_a_trial_is_kept)
    written = [file.stat().st_mtime_ns for file in sorted(tmp_path.glob("trial-*"))]
    record, changes = search(TOO_TIMID, ranges)
    assert [file.stat().st_mtime_ns for file in sorted(tmp_path.glob("trial-*"))][:2] == written
    assert sorted(trial.values["learning_rate"] for trial in record.trials[1:]) == [0.03, 0.05] and changes
    assert record.trials[2].ended_at >= record.trials[1].ended_at + record.trials[2].seconds


@pytest.mark.parametrize("seconds", [2, 20])
def test_it_ends_within_its_budget(search, seconds):
    record, _ = search(TOO_TIMID, {"learning_rate": {"low": 0.01, "high": 0.1}}, seconds)
    assert seconds / 2 <= record.seconds <= seconds
    assert ("its time was up" in str(record)) == (seconds == 2)


def test_it_does_not_search_on_a_handful_of_rows(search):
    record, changes = search(TOO_TIMID, {"dropout": [0.1]}, validation_rows=10)
    assert not record.trials and not changes and "at least 20 held-out rows" in str(record)


def test_folds_hold_out_each_row_once_and_never_divide_a_family(texts):
    rows, validation = texts(400, 0), texts(40, 1)

    def families(some):
        return [family for pool in some.pools(["family"]) for family in pool["family"].to_pylist()]

    first, *others = folds.make_folds(rows, validation, None, cross_validates=True)
    assert families(first.features.held_out) == families(validation)
    assert sorted(family for fold in others for family in families(fold.features.held_out)) == sorted(families(rows))
    for fold in others:
        assert not set(families(fold.features.train)) & set(families(fold.features.held_out))
        assert len(families(fold.features.train)) + len(fold.truth) == 400
    assert len(folds.make_folds(rows, texts(2000, 2), None, cross_validates=True)) == 1
