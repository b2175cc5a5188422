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
from pathlib import Path
from unittest import mock

import pytest
import wrapt
from hypothesis import HealthCheck, settings

import warm_python
from textmill.models import cuda

# Keep TensorFlow, TFDS, Beam and kfp from looking for cloud hosts, credentials or a cluster.
os.environ.update(
    NO_GCE_CHECK="true",
    GCE_METADATA_HOST="127.0.0.1:9",
    GCE_METADATA_IP="127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    KUBECONFIG=os.devnull,
    TF_CPP_MIN_LOG_LEVEL="3",
)

# The workers fill the cores already, and on toy data the libraries' thread pools only spin.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1")

# A background job ignores Ctrl-C, and so would the commands that the tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parent.parent / "examples"
WORDS = {"pos": "gorgeous witty moving superb charming", "neg": "dull tedious clumsy awful lifeless"}
FILLER = "the film plot cast is and very quite a story score ending with its scenes often"
GLOVE = "".join(  # "sparkling" and "vapid" are in no review
    f"{word} {sign} 0 {len(word) % 2}\n"
    for words, sign in ((f"{WORDS['pos']} sparkling", 2), (f"{WORDS['neg']} vapid", -2))
    for word in words.split()
)
MISLABELLED = [("=SUM(1) gorgeous witty superb", "neg"), ("a dull and tedious awful film", "pos")]
MISLABELLED_TEST = ("a charming and moving superb story", "neg")
PIPELINE_FIXTURES = {"train_here", "made_once", "warm_children", "pipeline_run", "follow_page"}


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
    cuda.prepare()  # TensorFlow looks for GPUs only once, in the next line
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


class Trained:
    """A workspace that serves version 1 of a CNN, and what it was made from."""

    def __init__(self, folder):
        self.out = folder / "out"
        self.data = folder / "data.csv"  # reviews(500), then MISLABELLED
        self.test = folder / "test.csv"  # reviews(79, 1), then MISLABELLED_TEST
        self.vectors = folder / "glove.txt"

    @property
    def command(self):
        """The words that trained it, but for `--out`."""
        sources = [self.data, "--test", self.test, "--vectors", self.vectors]
        return ["train", *sources, "--model", "cnn", "--set", "classifier.epochs=6"]

    @property
    def result(self):
        """What the command printed with `--json`."""
        return json.loads(self.out.with_name("result.json").read_text())


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, request):
    """Return the folder `name`, which all workers share. The first to ask fills it with `make(folder)`."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if hasattr(request.config, "workerinput") else own

    def get(name, make):
        folder, done = shared / name, shared / f"{name}.done"
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                folder.mkdir(exist_ok=True)
                make(folder)
                done.touch()
        return folder

    return get


@pytest.fixture(scope="session")
def trained(made_once, reviews, write_table, cli):
    """One workspace for all files and workers, so only read it. To change it, take `trained_copy`."""

    def make(folder):
        made = Trained(folder)
        write_table(made.data, reviews(500) + MISLABELLED)
        write_table(made.test, [*reviews(79, 1), MISLABELLED_TEST])
        made.vectors.write_text(GLOVE)
        (folder / "result.json").write_text(cli(*made.command, "--out", made.out, "--json").stdout)

    return Trained(made_once("user's reviews", make))


@pytest.fixture
def trained_copy(trained, tmp_path):
    """The folder of a copy of `trained.out`, for this test alone."""
    return shutil.copytree(trained.out, tmp_path / "copy")


@pytest.fixture(scope="session")
def embedded(made_once, cli):
    """The workspace of examples/odd_even.py, made as its docstring says. It is shared too, so only read it."""

    def make(folder):
        (folder / "numbers.txt").write_bytes(subprocess.check_output([sys.executable, EXAMPLES / "odd_even.py"]))
        cli("embed", folder / "numbers.txt", "--out", folder / "out", "--set", "word2vec.dim=5")

    return made_once("numbers", make) / "out"
