"""What a user of the last release has, a workspace and programs, still works. `make test-upgrade` runs this."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "bb9c1da"
BUILD_WORKSPACE = Path(__file__).parents[3] / "scripts" / "build-workspace"

pytestmark = [pytest.mark.upgrade, pytest.mark.timeout(1800)]  # the release's libraries may have to be fetched


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder that the script filled. Its workspace is put aside as `untouched`, for each test to copy."""
    folder = tmp_path_factory.mktemp("upgrade") / RELEASE
    subprocess.run([BUILD_WORKSPACE, RELEASE, folder], check=True)
    (folder / "workspace").rename(folder / "untouched")
    return folder


@pytest.fixture(params=["where it was made", "at another path"])
def workspace(request, release, tmp_path):
    place = release / "workspace" if request.param == "where it was made" else tmp_path / "moved"
    yield shutil.copytree(release / "untouched", place)
    shutil.rmtree(place)


def answers(lines):
    return [json.loads(line) for line in lines.splitlines()]


def test_its_runs_are_listed_as_the_release_lists_them(workspace, release, cli):
    then, now = json.loads((release / "runs.json").read_text()), json.loads(cli("runs", workspace, "--json").stdout)
    assert [run["verb"] for run in now["runs"]] == ["embed", "train", "train"]
    for field in ("run_id", "started", "data", "data_digest", "metrics", "blessed", "reasons", "outcome", "version"):
        assert [run[field] for run in now["runs"]] == [run[field] for run in then["runs"]]
    assert now["runs"][0]["settings"]["word2vec"]["dim"] == 5
    assert now["served"] == then["served"]
    assert now["served"]["classifier"] == {"version": 3, "restored_from": 1, "held": True}


def test_each_version_answers_as_it_did(workspace, release, cli):
    for version in (1, 2, 3):
        folder = workspace / f"serving/classifier/{version}"
        now = answers(cli("predict", folder, "--input", release / "table.csv", "--json").stdout)
        then = answers((release / f"answers-{version}.jsonl").read_text())
        assert then and [row["label"] for row in now] == [row["label"] for row in then]
        assert [row["confidence"] for row in now] == pytest.approx([row["confidence"] for row in then], abs=1e-5)


def test_the_verbs_that_read_a_workspace_work(workspace, release, cli):
    assert "three" in cli("neighbors", workspace, "one").stdout
    assert json.loads(cli("explain", workspace, "one three five", "--json").stdout)["label"] == "odd"
    assert json.loads(cli("evaluate", workspace, release / "table.csv", "--json").stdout)["metrics"]["accuracy"] > 0.9
    cli("audit", workspace)


def test_new_runs_are_judged_against_what_it_serves(workspace, release, cli):
    def train(*more):
        done = cli("train", release / "table.csv", "--out", workspace, "--model", "ngram", "--json", *more)
        result = json.loads(done.stdout)
        return result["blessed"], result["outcome"], result["version"]

    assert train() == (True, "held", 3)
    cli("rollback", workspace, "--release")
    assert train("--set", "classifier.epochs=7") == (True, "published", 4)

    (release / "few.txt").write_text("".join((release / "corpus.txt").read_text().splitlines(keepends=True)[:100]))
    refused = json.loads(cli("embed", release / "few.txt", "--out", workspace, "--json", status=3).stdout)
    assert "against 6,000" in refused["reasons"][0]


def test_it_can_be_cleaned_and_rolled_back(workspace, cli):
    assert json.loads(cli("clean", workspace, "--keep", 1, "--json").stdout)["freed_bytes"] > 0
    assert json.loads(cli("rollback", workspace, 2, "--json").stdout)["restored_from"] == 2
    assert cli("predict", workspace, "one three five").stdout.startswith("odd")


def test_its_example_of_a_model_runs_unchanged(release, cold_cli, cli, tmp_path):
    command = ["train", release / "table.csv", "--out", tmp_path, "--model", "own_model:build"]
    cold_cli(*command, cwd=release / "examples", env=os.environ | {"PYTHONPATH": "."})
    assert cli("predict", tmp_path, "one three five").stdout.startswith("odd")


def test_its_example_of_a_pipeline_runs_unchanged(release, cli, tmp_path):
    subprocess.run([sys.executable, release / "examples/own_pipeline.py", release / "table.csv", tmp_path], check=True)
    assert cli("predict", tmp_path, "one three five").stdout.startswith("odd")
