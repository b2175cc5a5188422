"""A search, and the nights that follow it."""

import json
from pathlib import Path

import yaml

from textmill.formats.records.manifest import ClassifierManifest
from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from tiny_encoders import reviews_with_rare_words, write_checkpoint

TIMID = {"model": "average", "learning_rate": 1e-7, "epochs": 3, "decay": True}
SETTINGS = {"classifier": TIMID, "search": {"ranges": {"learning_rate": [0.05]}}, "gate": {"min_data_share": 0.6}}


def run_of(result, out):
    return History(Workspace(out)).run(result.run_id)


def rate_of(result):
    return ClassifierManifest.read(result.model_dir).settings.classifier.learning_rate


def test_later_nights_use_the_winner_without_searching_until_the_data_doubles(
    train_here, reviews, write_table, tmp_path, cli
):
    out, validation = tmp_path / "out", write_table(tmp_path / "validation.csv", reviews(100, 1))

    def night(rows, settings=SETTINGS, **options):
        return train_here(
            write_table(tmp_path / "data.csv", reviews(920)[:rows]), out, settings, validation=validation, **options
        )

    first = night(400, search="5m")
    assert (first.outcome, rate_of(first)) == ("published", 0.05) and first.validation["accuracy"] > 0.95
    assert yaml.safe_load(first.best_settings.read_text()) == {"classifier": TIMID | {"learning_rate": 0.05}}
    assert "<h2>Search</h2>" in first.report.read_text() and 'class="kept"' in first.report.read_text()
    handed_over = Path(run_of(first, out).steps["tuner"].outputs["best_hyperparameters"].uri)
    assert json.loads((handed_over / "best_hyperparameters.txt").read_text())["values"] == {"learning_rate": 0.05}

    again = night(400, search="300s")
    assert again.outcome == "unchanged" and again.steps["tuner"]["cached"]

    with_the_flag = night(440, search="5m")
    assert (with_the_flag.outcome, rate_of(with_the_flag)) == ("published", 0.05)
    assert run_of(with_the_flag, out).search is None

    without_it = night(480)
    assert (without_it.outcome, rate_of(without_it)) == ("published", 0.05) and "tuner" not in without_it.steps

    set_aside = night(480, SETTINGS | {"search": {"reuse": False}})
    assert set_aside.outcome == "refused"
    assert any(
        "classifier.learning_rate went from 0.05 to 1e-07" in said for said in set_aside.reasons + set_aside.notes
    )

    doubled = night(900, search="5m")
    assert doubled.outcome == "published" and len(run_of(doubled, out).search.trials) == 2

    from_the_file = night(920, first.best_settings)
    assert (from_the_file.outcome, rate_of(from_the_file)) == ("published", 0.05)
    assert not any("went from" in said and "classifier." in said for said in from_the_file.notes)

    listed = json.loads(cli("runs", out, "--json").stdout)["runs"]
    assert listed[0]["validation"] == first.validation and "search.time=300" in listed[0]["command"]
    assert "validation" in cli("runs", out).stdout.splitlines()[0]


def test_a_winner_under_auto_is_a_list_of_networks_and_needs_no_proof_on_test_rows(
    train_here, reviews, write_table, tmp_path
):
    """The served model is too timid to learn, so it is forced. Twenty test rows could prove no change of settings."""
    data, test = write_table(tmp_path / "data.csv", reviews(150)), write_table(tmp_path / "test.csv", reviews(20, 1))
    settings = {"classifier.networks": [TIMID], "classifier.refit": False, "search.ranges": {"learning_rate": [0.05]}}
    assert train_here(data, tmp_path / "out", settings, test=test, force=True).version == 1
    result = train_here(data, tmp_path / "out", settings, test=test, search=300)
    assert (result.outcome, result.version) == ("published", 2)
    networks = yaml.safe_load(result.best_settings.read_text())["classifier"]["networks"]
    assert TIMID | {"learning_rate": 0.05} in networks and result.model.count("average") == len(networks)
    assert run_of(result, tmp_path / "out").search.gain.rows == result.rows["train"] + result.rows["validation"]


def test_an_encoders_head_is_searched_on_the_encodings(train_here, write_table, tmp_path):
    data = write_table(tmp_path / "data.csv", reviews_with_rare_words(200, "data"))
    settings = {
        "encoder": {"fine_tune": False, "blend": False},
        "classifier": {"networks": [{"model": "encoder", "learning_rate": 1e-9, "epochs": 3}], "refit": False},
        "search.ranges": {"encoder.learning_rate": [0.05]},
    }
    result = train_here(data, tmp_path / "out", settings, encoder=write_checkpoint(tmp_path / "tiny"), search=300)
    default, trial = run_of(result, tmp_path / "out").search.trials
    assert (default.model, trial.values["learning_rate"]) == ("encoder", 0.05) and default.rows > 150
    assert (result.outcome, result.model) == ("published", "encoder")
