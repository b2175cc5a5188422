"""The data steps on real Flink, with Python workers that share neither memory nor private folders with the driver."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import boto3
import pandas as pd
import pytest
from moto.server import ThreadedMotoServer

from textmill import pipeline
from textmill.components.ingest import passes
from tiny_encoders import reviews_with_rare_words, write_checkpoint
from waiting import wait_until

JARS = Path(sys.prefix) / "flink"
JOB_PORT, S3_PORT = 8099, 9000
PASSWORD = "hunter2-for-the-store"
S3_LOGIN = [f"--s3_endpoint_url=http://127.0.0.1:{S3_PORT}", "--s3_region_name=us-east-1"]
S3_LOGIN += ["--s3_access_key_id=test", "--s3_secret_access_key=${STORE_KEY}"]
OPENED = ("java.lang", "java.util", "java.nio", "java.util.concurrent.atomic")

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def flink(own_network, tmp_path_factory):
    """Its log, once the job server answers."""
    folder = tmp_path_factory.mktemp("flink")
    java = ["java", "-Xmx3g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={folder}"]
    java += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    server = ["-cp", f"{JARS}/*", "org.apache.beam.runners.flink.FlinkJobServerDriver", "--flink-master=[local]"]
    ports = [f"--job-port={JOB_PORT}", "--artifact-port=0", "--expansion-port=0", f"--artifacts-dir={folder}"]
    log = folder / "flink.log"
    with log.open("w") as file, subprocess.Popen(java + server + ports, stdout=file, stderr=file) as process:
        try:
            wait_until(lambda: "JobService started" in log.read_text() or process.poll() is not None, "Flink")
            assert process.poll() is None, log.read_text()
            yield log
        finally:
            process.kill()


@pytest.fixture
def on_flink(flink, tmp_path, monkeypatch):
    """Beam's options. To the workers, the folder `private` is empty; the driver's temporary folder is in it."""
    private, started, boot = tmp_path / "private", tmp_path / "started", tmp_path / "boot"
    for folder in (private / "tmp", started):
        folder.mkdir(parents=True)
    worker = shlex.join([sys.executable, "-P", str(Path(__file__).with_name("worker.py"))])
    inside = f'mount -t tmpfs none {shlex.quote(str(private))} && cd / && exec {worker} "$@"'
    variables = f"STARTED_WORKERS={shlex.quote(str(started))}"
    boot.write_text(f'#!/bin/sh\n{variables} exec unshare --mount sh -c {shlex.quote(inside)} worker "$@"\n')
    boot.chmod(0o755)
    monkeypatch.setenv("TMPDIR", str(private / "tmp"))
    monkeypatch.chdir(tmp_path)
    seen = len(flink.read_text())
    yield [
        "--runner=PortableRunner",
        f"--job_endpoint=localhost:{JOB_PORT}",
        "--parallelism=2",
        "--sdk_worker_parallelism=2",
        "--environment_cache_millis=20000",
        "--environment_type=PROCESS",
        f"--environment_options=process_command={boot}",
    ]
    assert len(list(started.iterdir())) >= 2
    assert "(2/2)" in flink.read_text()[seen:]


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", S3_PORT, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_EC2_METADATA_DISABLED"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")  # where a client that lacks Beam's options ends up
    login = {"aws_access_key_id": "test", "aws_secret_access_key": PASSWORD, "region_name": "us-east-1"}
    yield boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{S3_PORT}", **login).create_bucket(Bucket="mill")
    server.stop()


def flink_jobs(log):
    return log.read_text().count("Execution finished in")


def test_a_shared_workspace(flink, on_flink, write_reviews, assert_same_runs):
    reviews = pd.read_csv(write_reviews(Path("reviews.csv"), 1500))
    reviews.assign(padding="-" * (passes.TASK_BYTES // 500)).to_csv("reviews.csv", index=False)  # for several workers
    before = flink_jobs(flink)
    result = pipeline.train("reviews.csv", "ws", model="ngram", settings={"runtime.beam_args": on_flink})
    assert result.outcome == "published"
    assert flink_jobs(flink) - before == 4  # ingestion, Transform's two passes and scoring
    pipeline.train(Path("reviews.csv").absolute(), "direct", model="ngram")
    assert_same_runs(Path("ws"), Path("direct"))


def test_an_object_store_and_a_workspace_that_workers_cannot_see(
    on_flink, bucket, write_reviews, assert_same_runs, monkeypatch
):
    vectors = "".join(f"{label}{end} {sign} 0.5\n" for label, sign in (("good", 1), ("bad", -1)) for end in "abcdef")
    bucket.put_object(Key="vectors.txt", Body=vectors)
    bucket.put_object(Key="reviews.csv", Body=write_reviews(Path("private/reviews.csv"), 1500).read_bytes())
    monkeypatch.setenv("STORE_KEY", PASSWORD)

    def train(out, **runtime):
        sources = {"data": "s3://mill/reviews.csv", "vectors": "s3://mill/vectors.txt"}
        return pipeline.train(out=out, model="average", settings={"runtime": runtime}, **sources)

    assert (
        train("private/ws", beam_args=on_flink + S3_LOGIN, artifact_root="s3://mill/artifacts").outcome == "published"
    )
    steps = {item.key.split("/")[3] for item in bucket.objects.filter(Prefix="artifacts/")}
    assert steps == {"text_ingest", "transform", "vector_ingest", "classifier_trainer", "evaluator"}
    stored = b"".join(file.read_bytes() for file in Path("private/ws").rglob("*") if file.is_file())
    assert PASSWORD.encode() not in stored

    train("direct", beam_args=S3_LOGIN)
    assert_same_runs(Path("private/ws"), Path("direct"))


def test_a_corpus_through_a_shared_folder(flink, on_flink, write_reviews, assert_same_runs):
    corpus, before = write_reviews(Path("reviews.csv").absolute(), 3000), flink_jobs(flink)
    settings = {"word2vec.dim": 8, "word2vec.epochs": 1}
    runtime = {"beam_args": on_flink, "artifact_root": "shared"}
    pipeline.embed(corpus, "private/ws", settings=settings | {"runtime": runtime}, push=False, force=True)
    assert flink_jobs(flink) - before == 3
    pipeline.embed(corpus, "direct", settings=settings, push=False, force=True)
    assert_same_runs(Path("private/ws"), Path("direct"), scores=False)


def test_batch_scoring_from_and_to_an_object_store(
    flink, on_flink, bucket, write_reviews, trained, cold_cli, monkeypatch
):
    hidden_model = shutil.copytree(trained.out / "serving/classifier/1", "private/model")
    reviews = write_reviews(Path("private/reviews.csv"), 20_000)
    bucket.put_object(Key="new/reviews.csv", Body=reviews.read_bytes())
    monkeypatch.setenv("STORE_KEY", PASSWORD)
    Path("cluster.yaml").write_text(json.dumps({"runtime": {"beam_args": on_flink + S3_LOGIN}}))
    predict, before = ["predict", hidden_model, "--keep", "text", "--keep", "label", "--top", 2], flink_jobs(flink)

    addresses = ["--input", "s3://mill/new", "--output", "s3://mill/scored/all.parquet"]
    done = cold_cli(*predict, *addresses, "--config", "cluster.yaml", "--verbose")
    assert flink_jobs(flink) - before == 1 and PASSWORD not in done.stdout + done.stderr
    assert [item.key for item in bucket.objects.all()] == ["new/reviews.csv", "scored/all.parquet"]

    cold_cli(*predict, "--input", reviews, "--output", "direct.parquet")
    on_cluster = pd.read_parquet(io.BytesIO(bucket.Object("scored/all.parquet").get()["Body"].read()))
    assert len(on_cluster) == 20_000
    pd.testing.assert_frame_equal(on_cluster, pd.read_parquet("direct.parquet"), atol=1e-5)


def test_workers_share_the_encoding_through_an_object_store(flink, on_flink, bucket, write_table, monkeypatch):
    write_table(Path("rows.csv"), reviews_with_rare_words(600))
    bucket.put_object(Key="rows.csv", Body=Path("rows.csv").read_bytes())
    monkeypatch.setenv("STORE_KEY", PASSWORD)
    runtime, before = {"beam_args": on_flink + S3_LOGIN, "artifact_root": "s3://mill/artifacts"}, flink_jobs(flink)
    settings = {"runtime": runtime, "encoder.fine_tune": False}
    checkpoint = write_checkpoint(Path("private/tiny"))
    result = pipeline.train("s3://mill/rows.csv", "private/ws", model="ngram", encoder=checkpoint, settings=settings)
    assert (result.outcome, result.model) == ("published", "ngram+encoder") and result.metrics["accuracy"] > 0.95
    assert flink_jobs(flink) - before == 4  # ingestion, the Transform's second pass, encoding and scoring
