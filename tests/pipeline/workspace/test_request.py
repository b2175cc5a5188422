"""`runs` gives a command that repeats each run."""

import json
import shlex
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from textmill.cli.options import settings_from
from textmill.pipeline import make_job
from textmill.pipeline.workspace.request import RunRequest
from textmill.serving.store import Record, Store

NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.sampled_from(
    ["null", "[a]", "no", "007"]
)


def words_of(job):
    request = RunRequest.model_validate_json(RunRequest.of(job).model_dump_json())
    return shlex.split(request.command(job.out.resolve()))


def test_the_listed_command_repeats_a_run_from_another_folder(trained, trained_copy, cli, tmp_path):
    (run,) = json.loads(cli("runs", trained_copy, "--json", cwd=tmp_path).stdout)["runs"]
    assert (run["test"], run["vectors"], run["force"]) == (str(trained.test), str(trained.vectors), False)
    assert run["command"] in cli("runs", trained_copy, cwd=tmp_path).stdout
    result = json.loads(cli(*shlex.split(run["command"])[1:], "--json", cwd=tmp_path).stdout)
    assert result["outcome"] == "unchanged" and result["steps"]["classifier_trainer"]["cached"]


def test_a_run_that_failed_is_listed_with_its_command(reviews, write_table, cli, tmp_path):
    write_table(tmp_path / "one class.csv", [(text, "pos") for text, _ in reviews(50)])
    typed = "train 'one class.csv' --out out --set classifier.epochs=3 --force --no-push"
    cli(*shlex.split(typed), cwd=tmp_path, status=2)
    (run,) = json.loads(cli("runs", "out", "--json", cwd=tmp_path).stdout)["runs"]
    assert (run["outcome"], run["command"]) == ("unfinished", f"textmill {typed}")


@given(NAMES, st.lists(NAMES, min_size=1, max_size=2, unique=True), st.floats(1e-9, 1), st.booleans())
def test_the_command_gives_the_same_settings(column, columns, rate, lowercase):
    settings = {
        "data": {"label_column": column, "text_column": columns},
        "classifier": {"learning_rate": rate},
        "text": {"lowercase": lowercase},
        "gate": {"floors": [{"at_least": 0.5, "label": column, "metric": "recall"}]},
    }
    job = make_job("train", "out", settings, data="data.csv")
    assignments = words_of(job)[6::2]
    assert settings_from(None, assignments, None, None, None) == job.settings


def test_no_credential_is_recorded():
    beam_args = [
        "--runner=FlinkRunner",
        "--s3_secret_access_key=${KEY}",
        "--flink_master=user:hunter2@host",
        '--environment_config={"env": {"PIN": "hunter2"}}',
        "--sas",
        "hunter2",
    ]
    job = make_job("train", "out", {"runtime.beam_args": beam_args, "kubeflow.token": "hunter2"}, data="data.csv")
    recorded = RunRequest.of(job)
    assert "hunter2" not in recorded.model_dump_json()
    assert recorded.settings["runtime"]["beam_args"][:3] == [*beam_args[:2], "--flink_master=***"]


def test_the_command_names_the_version_of_the_vectors_and_the_folder_of_an_own_model(tmp_path, monkeypatch):
    version = Store(tmp_path / "words", "embeddings").publish(Record(), lambda export, private: None)
    examples = Path(__file__).parents[3] / "examples"
    monkeypatch.syspath_prepend(examples)
    monkeypatch.chdir(tmp_path)
    words = words_of(make_job("train", "out", model="own_model:build", data="tfds:imdb_reviews", vectors="words"))
    assert words[:4] == [f"PYTHONPATH={examples}", "textmill", "train", "tfds:imdb_reviews"]
    assert Path(words[words.index("--vectors") + 1]).resolve() == version.path
