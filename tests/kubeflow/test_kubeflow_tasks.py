"""Compiled pipelines, run task by task. The longer stories are in cluster/."""

import json
import time

import pytest

from textmill.config.errors import InputError, PipelineError
from textmill.kubeflow import checks, task
from textmill.pipeline import make_job
from textmill.pipeline.workspace.layout import Workspace
from waiting import wait_until

PASSWORD = "hunter2-in-a-secret"


@pytest.fixture
def volume(tmp_path, write_reviews):
    write_reviews(tmp_path / "volume" / "reviews.csv", 600)
    return tmp_path / "volume"


@pytest.fixture
def compile_for(textmill, volume, tmp_path):
    def compile_pipeline(*more):
        mount = f"kubeflow.mount_path={volume}"
        ended = textmill("kubeflow", "compile", "reviews.csv", "--out", "ws", "--model", "ngram", "--set", mount, *more)
        assert ended.status == 0, ended.err
        return tmp_path / "pipeline.yaml"

    return compile_pipeline


def kill_once(pod, condition):
    with pod:
        try:
            wait_until(lambda: condition() or pod.poll() is not None, "the moment to kill the pod")
            assert pod.poll() is None, pod.stdout.read()
        finally:
            pod.kill()


def can_lock(workspace, run_id):
    try:
        with workspace.lock(run_id):
            return True
    except InputError:
        return False


def test_a_run_with_a_killed_task_equals_a_local_one(
    compile_for, volume, pipeline_run, textmill, train_here, assert_same_runs
):
    login = "runtime.beam_args=['--s3_secret_access_key=${LOGIN}']"
    run = pipeline_run(compile_for("--set", login, "--set", "kubeflow.secrets={LOGIN: store/key}"))
    run.secrets["store", "key"] = PASSWORD
    workspace = Workspace(volume / "ws")
    assert run.run(run.order[:2], cold=True) is None, run.logs

    kill_once(run.start("transform"), lambda: list(workspace.artifacts.glob("transform/*/*/plan.json")))
    wait_until(lambda: can_lock(workspace, run.id), "the killed pod's lock to be free")
    (half_done,) = workspace.artifacts.glob("transform/transformed_examples/*")
    (half_done / "Split-train").mkdir(exist_ok=True)
    (half_done / "Split-train" / "cut-off.parquet").write_bytes(b"PAR1")

    # No pod is running now, and still the workspace is this run's.
    refused = textmill("rollback", workspace.root)
    assert (refused.status, run.id in refused.err) == (2, True)

    assert run.run(run.order[2:]) is None, run.logs
    local = train_here(volume / "reviews.csv", volume / "local", model="ngram")
    assert_same_runs(workspace.root, volume / "local")
    assert run.scores == pytest.approx({**local.metrics, "blessed": 1, "served_version": 1}, abs=0.03)
    assert run.verdict.startswith("# Published")

    (listed,) = json.loads(textmill("runs", workspace.root, "--json").out)["runs"]
    assert (listed["run_id"], listed["outcome"]) == (run.id, "published")
    assert run.task("pusher", cold=True) == 0  # a retry after the work is done
    assert run.run(["check-data", "check-verdict"], cold=True) is None, run.logs
    assert [path.name for path in (workspace.root / "serving" / "classifier").iterdir()] == ["1"]
    with workspace.lock():
        assert not workspace.lease.exists()

    stored = b"".join(file.read_bytes() for file in volume.parent.rglob("*") if file.is_file())
    assert PASSWORD.encode() not in stored + "".join(run.logs.values()).encode()


def test_bad_input_fails_the_check_that_stands_for_status_2(compile_for, volume, pipeline_run):
    file = compile_for()
    missing = pipeline_run(file, data="gone.csv")
    assert missing.run() == ("check-paths", 2)
    assert f"{volume}/gone.csv does not exist" in missing.logs["check-paths"]

    (volume / "one-label.csv").write_text("text,label\n" + "".join(f"text {n},same\n" for n in range(200)))
    run = pipeline_run(file, data="one-label.csv")
    assert run.run() == ("check-data", 2)
    assert "same" in run.logs["check-data"]
    assert pipeline_run(file).task("check-paths") == 0  # the workspace is free at once


def test_a_dead_run_gives_way_and_cannot_come_back(compile_for, volume, pipeline_run):
    file = compile_for()
    dead, later = pipeline_run(file), pipeline_run(file)
    assert dead.task("check-paths") == 0
    assert later.task("check-paths") == 2
    assert dead.id in later.logs["check-paths"]

    lease = Workspace(volume / "ws").lease
    lease.write_text(json.dumps({"run_id": dead.id, "until": time.time() - 1}))
    assert later.task("check-paths") == 0
    assert dead.task("pusher") == 2
    lease.write_text(json.dumps({"run_id": later.id, "until": time.time() - 1}))
    assert dead.task("pusher") == 2
    assert "while this run was stalled" in dead.logs["pusher"]


def test_a_crash_is_retried_in_the_pod_and_the_attempts_of_all_pods_count_together(volume, monkeypatch):
    job, crashes_left, attempts = make_job("train", volume / "ws", data=volume / "reviews.csv"), {}, []

    def run_steps(job, run_id, lock, listener, steps):
        attempts.extend(steps)
        crashes_left[steps[0]] -= 1
        if crashes_left[steps[0]] >= 0:
            raise PipelineError("The store is down.", volume / "log")

    monkeypatch.setattr(task, "run_steps", run_steps)
    monkeypatch.setattr(task, "PAUSE_SECONDS", 0)
    crashes_left.update(text_ingest=2, transform=4)
    task.run_task(job, "run", checks.PATHS)
    task.run_task(job, "run", "text_ingest")
    assert attempts.count("text_ingest") == 3
    for so_far in (3, 4):  # a pod that Kubeflow starts after those still makes one attempt
        with pytest.raises(PipelineError, match="The store is down"):
            task.run_task(job, "run", "transform")
        assert attempts.count("transform") == so_far
    task.run_task(job, "run", "transform")
