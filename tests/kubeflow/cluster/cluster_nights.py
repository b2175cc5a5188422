"""The longer stories of a compiled pipeline, each task in its own process."""

import psutil

from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from textmill.serving.store import Store
from waiting import wait_until

WORK = ("text_ingest", "transform", "classifier_trainer")


def test_nights_reuse_retrain_and_refuse(textmill, pipeline_run, write_reviews, tmp_path):
    data, workspace = tmp_path / "volume" / "reviews.csv", Workspace(tmp_path / "volume" / "ws")
    assert textmill("kubeflow", "compile", data, "--out", workspace.root, "--model", "ngram").status == 0

    def night(rows, **kind):
        write_reviews(data, rows, **kind)
        run = pipeline_run(tmp_path / "pipeline.yaml")
        assert run.run(run.order[:2]) is None, run.logs
        data.unlink()  # only the first step reads it
        failure, recorded = run.run(run.order[2:]), History(workspace).run(run.id)
        served = Store(workspace.root, "classifier").served().number
        return run, (failure, recorded.outcome, served, {recorded.steps[name].cached for name in WORK})

    assert night(1500)[1] == (None, "published", 1, {False})
    assert night(1500)[1] == (None, "unchanged", 1, {True})
    assert night(3000)[1] == (None, "published", 2, {False})
    refused, ending = night(3000, telling=False)
    assert ending == (("check-verdict", 3), "refused", 2, {False})
    assert (refused.scores["blessed"], refused.scores["served_version"]) == (0, 2)
    assert refused.verdict.startswith("# Refused")
    assert "Refused by the gate" in refused.logs["check-verdict"]


def test_a_step_whose_process_is_killed_is_tried_again_in_its_pod(textmill, pipeline_run, write_reviews, tmp_path):
    data, workspace = write_reviews(tmp_path / "volume" / "reviews.csv", 600), Workspace(tmp_path / "volume" / "ws")
    assert textmill("kubeflow", "compile", data, "--out", workspace.root, "--model", "ngram").status == 0
    run = pipeline_run(tmp_path / "pipeline.yaml")
    assert run.run(run.order[:2]) is None, run.logs
    with run.start("transform", cold=True) as pod:
        wait_until(lambda: list(workspace.artifacts.glob("transform/*/*/plan.json")), "the step to be under way")
        (step,) = psutil.Process(pod.pid).children()
        step.kill()  # as the system does when memory runs out
        log = pod.communicate()[0]
    assert pod.returncode == 0 and "Trying transform again" in log, log
    assert run.run(run.order[3:]) is None, run.logs
    assert run.verdict.startswith("# Published")
