import os

import pytest
from typer.testing import CliRunner

from textmill.cli.main import app
from textmill.config.processes import hardware
from textmill.models.classifiers.networks import registry

THREADS = ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")


@pytest.fixture
def pod(monkeypatch, tmp_path):
    """Stands for a node with 64 CPUs. Call it with the contents of its cgroup's `cpu.max`."""
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if name not in THREADS})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    quota, exists, open_file = tmp_path / "cpu.max", os.path.exists, open

    def in_pod(path):
        return quota if path == "/sys/fs/cgroup/cpu.max" else path

    monkeypatch.setattr(os.path, "exists", lambda path: exists(in_pod(path)))
    monkeypatch.setattr("builtins.open", lambda path, *more, **options: open_file(in_pod(path), *more, **options))
    return quota.write_text


def test_threads_follow_a_pods_quota_unless_the_user_sets_them(pod):
    pod("250000 100000")
    assert hardware.usable_cpus() == 3
    assert hardware.thread_limits() == dict.fromkeys(THREADS, "3")
    os.environ["OMP_NUM_THREADS"] = "1"
    assert "OMP_NUM_THREADS" not in hardware.thread_limits()


def test_without_a_quota_the_libraries_keep_their_defaults(pod):
    pod("max 100000")
    assert (hardware.usable_cpus(), hardware.thread_limits()) == (64, {})


@pytest.mark.parametrize(("verb", "gpus"), [("train", "0"), ("embed", "0"), ("predict", ""), ("serve", "")])
def test_every_verb_keeps_to_the_quota_and_only_those_that_train_see_a_gpu(verb, gpus, pod):
    pod("200000 100000")
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    assert CliRunner().invoke(app, [verb, "--help"]).exit_code == 0
    assert (os.environ["CUDA_VISIBLE_DEVICES"], os.environ["TF_NUM_INTRAOP_THREADS"]) == (gpus, "2")


@pytest.mark.parametrize(
    ("model", "cpus", "is_limited"), [("bilstm", 2, True), ("bilstm", 8, False), ("auto", 2, False), ("cnn", 2, False)]
)
def test_an_op_gets_one_thread_only_where_its_model_fills_the_cores_anyway(monkeypatch, model, cpus, is_limited):
    monkeypatch.setattr(registry, "usable_cpus", lambda: cpus)
    assert registry.thread_limits_for(model) == ({"TF_NUM_INTRAOP_THREADS": "1"} if is_limited else {})
