import csv
import os
import random
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(scope="session", autouse=True)
def two_cpu_devices():
    """They must be made before TensorFlow first computes anything."""
    if "tensorflow" in sys.modules:
        from textmill.models.devices import split_cpu

        split_cpu(2)


@pytest.fixture(scope="session")
def cli():
    def run(*words, status=0, **options):
        command = [Path(sys.executable).with_name("textmill"), *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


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
        run = CompiledRun(job, run_id)
        for name in run.nodes:
            run.run(name)
        return finish(job, run_id)

    return train
