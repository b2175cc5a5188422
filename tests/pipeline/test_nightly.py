"""One workspace through a run of nights. Each night's result is kept, and the tests only read them."""

import json
import random
from types import SimpleNamespace

import pytest
import tensorflow_model_analysis as tfma

from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from textmill.serving import load

QUICK = {"classifier.model": "ngram", "classifier.epochs": 4, "classifier.refit": False}


def rerun(result):
    return [name for name, step in result.steps.items() if not step["cached"]]


@pytest.fixture(scope="module")
def nights(tmp_path_factory, reviews, write_table, train_here, cli):
    folder, rows = tmp_path_factory.mktemp("nightly"), reviews(600)
    out, seen = folder / "out", SimpleNamespace(out=folder / "out")

    def night(rows, settings=None, **options):
        return train_here(write_table(folder / "data.csv", rows), out, QUICK | (settings or {}), **options)

    seen.first, seen.same = night(rows), night(rows)
    seen.floor = night(rows, {"gate.floors": [{"at_least": 0.5, "min_length": 999}]})
    seen.judged = night(rows, {"classifier.epochs": 9, "gate.worst_drop": 0.2}, push=False)
    shuffled = [(text, random.Random(place).choice(["pos", "neg"])) for place, (text, _) in enumerate(rows)]
    seen.shuffled, seen.shuffled_again = night(shuffled), night(shuffled)
    seen.forced = night(shuffled, force=True)
    seen.rollback = json.loads(cli("rollback", out, "--json").stdout)
    grown = rows + [(text + " and then some more words entirely unheard of", label) for text, label in reviews(900, 2)]
    seen.held = night(grown)
    cli("rollback", out, "--release")
    seen.released = night(grown)
    seen.cut_short = night(rows[:150])
    seen.runs = json.loads(cli("runs", out, "--json").stdout)
    seen.seen_test_rows = night(grown, test=write_table(folder / "test.csv", grown[:100]), push=False)

    served = seen.released.model_dir
    (served / "saved_model.pb").rename(served / "moved")
    seen.served_unusable = night(grown)
    (served / "moved").rename(served / "saved_model.pb")

    seen.cleaned = json.loads(cli("clean", out, "--json").stdout)
    seen.after_clean = night(grown)
    return seen


def test_the_same_data_again_reuses_the_steps_and_publishes_nothing(nights):
    assert (nights.first.outcome, nights.first.version, sum(nights.first.rows.values())) == ("published", 1, 600)
    assert (nights.same.outcome, nights.same.version, rerun(nights.same)) == ("unchanged", 1, ["evaluator", "pusher"])


def test_a_change_reruns_only_what_depends_on_it(nights):
    assert (rerun(nights.floor), nights.floor.outcome) == (["evaluator", "pusher"], "refused")
    assert rerun(nights.judged) == ["classifier_trainer", "evaluator", "pusher"]
    assert rerun(nights.shuffled) == ["text_ingest", "transform", "classifier_trainer", "evaluator", "pusher"]


def test_no_push_only_judges(nights):
    assert (nights.judged.blessed, nights.judged.outcome, nights.judged.version) == (True, "judged", 1)


def test_shuffled_labels_are_refused_every_time_until_forced(nights):
    for result in (nights.shuffled, nights.shuffled_again):
        assert (result.exit_status, result.version) == (3, 1)
        assert "no better, beyond chance" in result.reasons[0]
    assert (nights.forced.exit_status, nights.forced.blessed, nights.forced.version) == (0, False, 2)


def test_a_rollback_holds_until_it_is_released(nights):
    assert (nights.rollback["version"], nights.rollback["restored_from"]) == (3, 1)
    assert (nights.held.blessed, nights.held.outcome, nights.held.version) == (True, "held", 3)
    assert (nights.released.outcome, nights.released.version) == ("published", 4)


def test_drift_and_a_truncated_file_are_named(nights):
    assert [note[:15] for note in nights.held.notes if note.startswith("Drift")] == [
        "Drift in length",
        "Drift in words:",
    ]
    assert "the data went from 1,500 distinct texts to 150 (10%)" in nights.cut_short.reasons[0]
    assert "comparing them takes 30" in nights.cut_short.reasons[1]


def test_runs_lists_every_night(nights):
    runs = nights.runs["runs"]
    outcomes = "published unchanged refused judged refused refused forced held published refused"
    assert [run["outcome"] for run in runs] == outcomes.split()
    assert runs[0]["data_digest"] == runs[1]["data_digest"] != runs[4]["data_digest"]
    assert (runs[3]["settings"]["classifier"]["epochs"], runs[0]["metrics"]) == (9, nights.first.metrics)


def test_tfma_opens_the_metrics(nights):
    evaluation = History(Workspace(nights.out)).run(nights.after_clean.run_id).steps["evaluator"].outputs["evaluation"]
    result = tfma.load_eval_result(evaluation.uri)
    assert result.get_metrics_for_slice()["accuracy"]["doubleValue"] == nights.after_clean.metrics["accuracy"]
    assert (("label", "pos"),) in result.get_slice_names()
    assert tfma.view.util.get_slicing_metrics(result.slicing_metrics, slicing_column="label")


def test_rows_that_the_served_version_trained_on_do_not_judge(nights):
    assert "of the 100 test rows are new to both models" in nights.seen_test_rows.reasons[0]


def test_an_unusable_served_version_is_named_and_left_alone(nights):
    result = nights.served_unusable
    assert (result.outcome, result.version) == ("refused", 4)
    assert "served version 4" in result.reasons[0] and "--force" in result.reasons[0]


def test_clean_keeps_what_the_next_run_reuses_and_what_can_be_restored(nights):
    assert nights.cleaned["freed_bytes"] > 0
    assert len(list(nights.out.glob("artifacts/classifier_trainer/model/*"))) == 1
    assert [load(version).labels for version in nights.out.glob("serving/classifier/*")] == [["neg", "pos"]] * 4
    assert rerun(nights.after_clean) == ["evaluator", "pusher"]
