"""A workspace that is moved or copied reads only itself, and still reuses its own steps."""

import uuid
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig
from tfx.components.trainer.fn_args_utils import FnArgs
from tfx.orchestration.local.local_dag_runner import LocalDagRunner

from textmill import pipeline
from textmill.components.ingest import passes
from textmill.components.io.artifacts import checkpoint_folder
from textmill.components.io.inventory import INVENTORY
from textmill.pipeline.runner.nodes import CompiledRun
from textmill.pipeline.workspace.database import connect
from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from textmill.serving import load, probe

QUICK = {"classifier.model": "ngram", "classifier.epochs": 4, "classifier.refit": False}
NEVER_REUSED = ["evaluator", "pusher"]


def rerun(result):
    return [name for name, step in result.steps.items() if not step["cached"]]


def run_only(step, out, settings=None, **sources):
    """One step in a run of its own, as a Kubeflow task runs it. Says whether it was reused."""
    job, run_id = pipeline.make_job("train", out, settings, **sources), uuid.uuid4().hex
    workspace = Workspace.create(job.out)
    CompiledRun(job, run_id, [step]).run(step)
    return History(workspace).step(run_id, step).cached


def base_paths(config):
    return [
        model.base_path for model in text_format.Parse(config.read_text(), ModelServerConfig()).model_config_list.config
    ]


def test_a_moved_workspace_never_takes_the_steps_of_the_one_in_its_old_place(
    reviews, write_table, train_here, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "a.csv", reviews(300))
    write_table(tmp_path / "b.csv", [(text, "pos" if label == "neg" else "neg") for text, label in reviews(300)])
    train_here("a.csv", "n", QUICK)
    Path("n").rename("old")
    Workspace.create(Path("n"))
    other = CompiledRun(pipeline.make_job("train", "n", QUICK, data="b.csv"), "other")
    for step in ("text_ingest", "transform"):
        other.run(step)

    result = train_here("a.csv", "old", QUICK | {"classifier.epochs": 5}, force=True)
    assert rerun(result) == ["classifier_trainer", *NEVER_REUSED]
    assert (result.version, load("old").predict(["a gorgeous, witty film"])[0]["label"]) == (2, "pos")
    assert all(
        Path(one.uri).is_relative_to(tmp_path / "old") for one in connect(Workspace(Path("old"))).get_artifacts()
    )
    assert base_paths(tmp_path / "old/serving/models.config") == [str(tmp_path / "old/serving/classifier")]


def test_a_data_frame_is_reused_after_a_move(reviews, tmp_path):
    frame = pd.DataFrame(reviews(100), columns=["text", "label"])
    assert not run_only("text_ingest", tmp_path / "first", data=frame)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert run_only("text_ingest", moved, data=frame)
    assert Path(History(Workspace(moved)).runs()[0].request.command(moved).split()[2]).exists()


def test_another_runner_reuses_the_steps_of_a_copy(trained, trained_copy, warm_children):
    sources = {"data": trained.data, "test": trained.test, "vectors": trained.vectors}
    settings = History(Workspace(trained_copy)).runs()[0].request.settings
    job = pipeline.make_job("train", trained_copy, settings, **sources)
    LocalDagRunner().run(pipeline.tfx_pipeline(job, "mine"))
    run = History(Workspace(trained_copy)).runs()[-1]
    assert [name for name, step in run.steps.items() if not step.cached] == NEVER_REUSED
    assert (run.outcome, run.request.vectors) == ("unchanged", str(trained.vectors))
    assert all(Path(one.uri).is_relative_to(trained_copy) for one in connect(Workspace(trained_copy)).get_artifacts())


def test_reading_a_copy_writes_nothing_and_repair_rewrites_the_servers_config(trained_copy, cli):
    def state():
        return {path: path.stat().st_mtime_ns for path in (trained_copy, *trained_copy.rglob("*"))}

    before = state()
    assert "textmill repair" in cli("runs", trained_copy).stdout
    assert History(Workspace(trained_copy)).runs()[0].trainer.export.is_relative_to(trained_copy)
    assert state() == before
    cli("repair", trained_copy)
    assert base_paths(trained_copy / "serving/models.config") == [str(trained_copy / "serving/classifier")]
    assert "textmill repair" not in cli("runs", trained_copy).stdout


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="TF Serving runs only on Linux")
def test_the_portable_config_needs_no_repair(trained_copy, monkeypatch, warm_children):
    monkeypatch.chdir(trained_copy / "serving")
    (base_path,) = map(Path, base_paths(Path("portable.config")))
    assert base_path.is_absolute() and base_path.samefile(trained_copy / "serving/classifier")
    assert probe.failure(base_path / "1") is None


def test_any_spelling_of_a_file_is_reused_but_a_namesake_is_not(reviews, write_table, tmp_path, monkeypatch):
    def is_reused(data, folder):
        monkeypatch.chdir(tmp_path / folder)
        return run_only("text_ingest", tmp_path / "out", data=data)

    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        write_table(tmp_path / folder / "a.csv", reviews(100))
    assert not is_reused(tmp_path / "one/a.csv", "one")
    assert is_reused("a.csv", "one") and is_reused("./a.csv", "one") and is_reused("../one/a.csv", "two")
    assert not is_reused("a.csv", "two")
    assert is_reused(tmp_path / "two/a.csv", "one")


def test_a_step_of_the_first_release_is_not_reused(reviews, write_table, tmp_path):
    """Such a step has no inventory, and may have read the files of another workspace."""
    data, out = write_table(tmp_path / "a.csv", reviews(100)), tmp_path / "out"
    run_only("text_ingest", out, data=data)
    database = connect(Workspace(out))
    artifacts = database.get_artifacts()
    for artifact in artifacts:
        del artifact.custom_properties[INVENTORY]
    database.put_artifacts(artifacts)
    assert not run_only("text_ingest", out, data=data)


def test_a_killed_step_that_is_retried_on_new_data_is_never_reused_for_the_old(reviews, write_table, tmp_path):
    data, workspace = write_table(tmp_path / "a.csv", reviews(100)), Workspace.create(tmp_path / "out")
    job = pipeline.make_job("train", workspace.root, data=data)
    with mock.patch.object(passes, "run", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        CompiledRun(job, "retried").run("text_ingest")
    write_table(data, reviews(100, seed=1))
    CompiledRun(job, "retried").run("text_ingest")
    assert run_only("text_ingest", workspace.root, data=data)
    write_table(data, reviews(100))
    assert not run_only("text_ingest", workspace.root, data=data)


def test_a_killed_training_finds_its_checkpoints_after_a_move(tmp_path):
    def folder(root, transform_id):
        arguments = FnArgs(
            train_files=[f"{root}/artifacts/transform/transformed_examples/{transform_id}/Split-train/*"],
            transform_output=f"{root}/artifacts/transform/transform_graph/{transform_id}",
            custom_config={"seed": 0, "tensorboard": f"{root}/tensorboard", "checkpoints": f"{root}/checkpoints"},
        )
        return checkpoint_folder(arguments).name

    assert folder(tmp_path / "here", 2) == folder(tmp_path / "there", 2) != folder(tmp_path / "here", 7)
