"""What all tests share: made-up data, ways to run textmill, and one trained workspace.

Helpers that tests import are in support/.
"""

import contextlib
import csv
import fcntl
import gc
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import wrapt
from hypothesis import HealthCheck, settings

import warm_python

# Keep TensorFlow, TFDS, Beam and kfp from looking for cloud hosts, credentials or a cluster.
os.environ.update(
    NO_GCE_CHECK="true",
    GCE_METADATA_HOST="127.0.0.1:9",
    GCE_METADATA_IP="127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    KUBECONFIG=os.devnull,
    TF_CPP_MIN_LOG_LEVEL="3",
)

# A background job ignores Ctrl-C, and so would the commands that the tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

WORDS = {"pos": "gorgeous witty moving superb charming", "neg": "dull tedious clumsy awful lifeless"}
FILLER = "the film plot cast is and very quite a story score ending with its scenes often"
GLOVE = "witty 2 0 1\nsuperb 2 0 0\ndull -2 0 1\nawful -2 0 0\nsparkling 2 0 1\nvapid -2 0 1\n"
MISLABELLED = [("=SUM(1) gorgeous witty superb", "neg"), ("a dull and tedious awful film", "pos")]
PIPELINE_FIXTURES = {"train_here", "trained", "warm_children", "pipeline_run", "manual", "cold_cli"}


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers share the servers of the process that starts them
        servers = contextlib.ExitStack()
        servers.enter_context(warm_python.available())
        config.add_cleanup(servers.close)


@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    """Import the frameworks as the pipeline's own process does: without collecting garbage, then or later."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_addoption(parser):
    parser.addoption("--reverse", action="store_true", help="Run the tests last to first, to show that order is free.")


def pytest_collection_modifyitems(config, items):
    """Files that run pipelines go first, so that the workers end together, on small ones."""
    slow_files = {item.path for item in items if PIPELINE_FIXTURES.intersection(item.fixturenames)}
    items.sort(key=lambda item: item.path not in slow_files)
    if config.getoption("reverse"):
        items.reverse()


@wrapt.when_imported("tensorflow")
def two_cpu_devices(tf):
    """Logical devices can only be made before TensorFlow first computes, so do it whichever test imports it."""
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


def _runner(program):
    def run(*words, status=0, **options):
        done = subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def cli():
    """Run `textmill WORDS...` in a process that starts warm, and check its exit `status`."""
    return _runner(warm_python.program("textmill"))


@pytest.fixture(scope="session")
def cold_cli():
    """As `cli`, but the installed program itself: for tests of signals, locks, imports and the locale."""
    return _runner(Path(sys.executable).with_name("textmill"))


@pytest.fixture
def warm_children(monkeypatch):
    """Processes that textmill starts from this one, as `pipeline.train` does, start warm."""
    monkeypatch.setattr(sys, "executable", str(warm_python.program("python")))


@pytest.fixture(scope="session")
def reviews():
    """Made-up rows of (text, label), where two words of each text give its label away."""

    def make(count, seed=0, words=WORDS):
        chance, rows = random.Random(seed), []
        for label in chance.choices(sorted(words), k=count):
            text = chance.choices(FILLER.split(), k=chance.randint(3, 9)) + chance.choices(words[label].split(), k=2)
            rows.append((" ".join(chance.sample(text, len(text))), label))
        return rows

    return make


@pytest.fixture(scope="session")
def write_table():
    def write(path, rows, header=("text", "label")):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return path

    return write


@pytest.fixture(scope="session")
def train_here():
    """The real pipeline, run in this process to spare each test the frameworks' start-up."""

    def train(data, out, settings=None, **options):
        from textmill.pipeline import make_job
        from textmill.pipeline.runner.finish import finish
        from textmill.pipeline.runner.nodes import CompiledRun
        from textmill.pipeline.workspace.layout import Workspace

        job, run_id = make_job("train", out, settings, data=data, **options), uuid.uuid4().hex
        Workspace.create(job.out)
        with mock.patch.object(sys, "executable", str(warm_python.program("python"))):
            run = CompiledRun(job, run_id)
            for name in run.nodes:
                run.run(name)
        return finish(job, run_id)

    return train


@dataclass(frozen=True)
class Trained:
    """A workspace that serves version 1 of a CNN, and what it was made from."""

    out: Path
    data: Path
    """`reviews(500)`, then the rows of MISLABELLED."""
    test: Path
    """`reviews(80, 1)`."""
    vectors: Path

    @property
    def command(self):
        """The words that trained it, but for `--out`."""
        sources = [self.data, "--test", self.test, "--vectors", self.vectors]
        return ["train", *sources, "--model", "cnn"]

    @property
    def result(self):
        """What the command printed with `--json`."""
        return json.loads(self.out.with_name("result.json").read_text())


@pytest.fixture(scope="session")
def trained(tmp_path_factory, request, reviews, write_table, cli):
    """One workspace for all files and workers, so only read it. To change it, take `trained_copy`."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if hasattr(request.config, "workerinput") else own) / "user's files"
    folder.mkdir(exist_ok=True)
    made = Trained(folder / "out", folder / "data.csv", folder / "test.csv", folder / "glove.txt")
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "result.json").exists():
            write_table(made.data, reviews(500) + MISLABELLED)
            write_table(made.test, reviews(80, 1))
            made.vectors.write_text(GLOVE)
            (folder / "result.json").write_text(cli(*made.command, "--out", made.out, "--json").stdout)
    return made


@pytest.fixture
def trained_copy(trained, tmp_path):
    """The folder of a copy of `trained.out`, for this test alone."""
    return shutil.copytree(trained.out, tmp_path / "copy")
