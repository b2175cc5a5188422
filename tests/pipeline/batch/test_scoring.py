"""Scoring into a file, in this process and through Beam, on a folder and on an object store."""

import json
import logging
import sys

import boto3
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from moto.server import ThreadedMotoServer

from textmill.config.errors import InputError
from textmill.formats.output.tables import write_tables
from textmill.formats.records.manifest import Manifest
from textmill.pipeline.batch import cluster
from textmill.pipeline.batch.columns import PredictionColumns
from textmill.pipeline.batch.scoring import ScoringJob, check_output, connect_to_store
from textmill.pipeline.settings import read_settings
from textmill.serving import classifier, load
from textmill.serving.classifier import Answers
from textmill.serving.store import find_export

PASSWORD = "hunter2-for-the-store"


@pytest.fixture
def score(trained, monkeypatch):
    monkeypatch.setattr(cluster, "LEAST_SHARD_BYTES", 4000)

    def run(source, output, beam_args=(), **settings):
        settings = read_settings({"data.id_column": "key", "runtime.beam_args": list(beam_args), **settings})
        connect_to_store(settings.runtime, [str(source), str(output)])
        export = find_export(trained.out, "classifier")
        return ScoringJob(export, str(source), str(output), settings, top=2, on_beam=bool(beam_args)).run([])

    return run


@pytest.fixture
def rows(reviews):
    return [(str(key), text) for key, (text, _) in enumerate(reviews(600, 5))]


@pytest.fixture
def store(monkeypatch):
    """A bucket on loopback, and the Beam options that reach it."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://127.0.0.1:{1}".format(*server.get_host_and_port())
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")  # where a client that lacks Beam's options ends up
    monkeypatch.setenv("STORE_KEY", PASSWORD)
    login = {"aws_access_key_id": "test", "aws_secret_access_key": PASSWORD, "region_name": "us-east-1"}
    options = [f"--s3_endpoint_url={address}", "--s3_region_name=us-east-1", "--s3_access_key_id=test"]
    bucket = boto3.resource("s3", endpoint_url=address, **login).create_bucket(Bucket="scoring")
    yield bucket, [*options, "--s3_secret_access_key=${STORE_KEY}"]
    server.stop()
    FileSystems.set_options(PipelineOptions([]))


def test_beam_and_this_process_write_what_the_model_answers_in_order(
    score, trained, rows, write_table, tmp_path, monkeypatch
):
    monkeypatch.setattr("textmill.serving.export.STREAMED_NUMBERS", 140)
    (source := tmp_path / "in").mkdir()
    for number, part in enumerate([rows[:5], [], rows[5:10], rows[10:590], rows[590:]]):
        write_table(source / f"{number}.csv", part, ["key", "text"])
    assert score(source, tmp_path / "here.parquet") == 600
    assert score(source, tmp_path / "beam.parquet", ["--direct_num_workers=1"]) == 600

    expected = load(str(trained.out)).predict(np.array(rows)[:, 1:])
    for name in ("here.parquet", "beam.parquet"):
        table = pq.read_table(tmp_path / name).to_pydict()
        assert table["key"] == [key for key, _ in rows]
        assert table["label"] == [answer["label"] for answer in expected]
        assert table["confidence"] == pytest.approx([answer["confidence"] for answer in expected], abs=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["beam.parquet", "here.parquet", "in"]


@pytest.mark.parametrize("beam_args", [[], ["--direct_num_workers=1"]], ids=["here", "beam"])
def test_a_bad_row_late_in_the_input_is_named_and_leaves_no_file(score, rows, write_table, tmp_path, beam_args):
    source = write_table(tmp_path / "in.csv", [*rows, ("1", "2", "3")], ["key", "text"])
    with pytest.raises(InputError, match=r"in\.csv, line 602: 3 cells"):
        score(source, tmp_path / "out.csv", beam_args)
    assert list(tmp_path.iterdir()) == [source]


def test_a_signal_during_a_beam_job_ends_it_as_a_signal_and_leaves_no_file(
    score, rows, write_table, tmp_path, monkeypatch
):
    source = write_table(tmp_path / "in.csv", rows, ["key", "text"])
    monkeypatch.setattr(classifier.Classifier, "answer_batches", lambda *_: sys.exit(143))  # as SIGTERM's handler does
    with pytest.raises(SystemExit, match="143"):
        score(source, tmp_path / "out.csv", ["--direct_num_workers=1"])
    assert list(tmp_path.iterdir()) == [source]


def test_an_empty_input_gives_the_header_alone(score, write_table, tmp_path):
    assert score(write_table(tmp_path / "in.csv", [], ["key", "text"]), tmp_path / "out.csv") == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == '"key","label","confidence","label_2","confidence_2"\n'


def test_a_store_gets_the_whole_file_or_none(score, store, rows, write_table, tmp_path):
    bucket, beam_args = store
    bucket.put_object(Key="in.csv", Body=write_table(tmp_path / "in.csv", rows[:150], ["key", "text"]).read_bytes())
    assert score("s3://scoring/in.csv", "s3://scoring/out/all.jsonl", beam_args) == 150
    lines = bucket.Object("out/all.jsonl").get()["Body"].read().splitlines()
    assert [json.loads(line)["key"] for line in lines] == [key for key, _ in rows[:150]]

    def interrupted():
        yield pa.table({"key": ["1"]})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_tables("s3://scoring/out/some.jsonl", interrupted())
    assert [item.key for item in bucket.objects.all()] == ["in.csv", "out/all.jsonl"]

    with pytest.raises(InputError, match="Check that the bucket exists"):
        check_output("s3://missing/all.jsonl", None)
    with pytest.raises(InputError, match="part of the input"):
        check_output("s3://scoring/out/all.jsonl", "s3://scoring/out")


def test_a_runner_that_fails_gives_advice_and_no_credential(score, rows, write_table, tmp_path, caplog):
    source = write_table(tmp_path / "in.csv", rows, ["key", "text"])
    beam_args = [f"--runner={PASSWORD}", f"--my_secret={PASSWORD}"]
    with caplog.at_level(logging.INFO), pytest.raises(InputError, match=r"Check runtime\.beam_args") as raised:
        score(source, tmp_path / "out.csv", beam_args)
    assert "***" in raised.value.message and PASSWORD not in raised.value.message + caplog.text
    assert list(tmp_path.iterdir()) == [source]


def test_several_labels_and_abstaining_add_their_columns():
    class Fixed:
        def answer_batches(self, batches):
            scores = np.float32([[0.25, 0.5, 0.75], [0.125, 0.125, 0]])
            return [(batch, Answers(scores, scores >= 0.5, np.array([True, False]))) for batch in batches]

    manifest = Manifest(kind="classifier", labels=["a", "b", "c"], multi_label=True, abstains=True)
    (table,) = PredictionColumns(manifest, {"id": "Labels"}, 2).predictions(Fixed(), [pa.table({"id": ["x", "y"]})])
    assert table.to_pydict() == {
        "input_Labels": ["x", "y"],
        "label": ["c", "a"],
        "confidence": [0.75, 0.125],
        "label_2": ["b", "b"],
        "confidence_2": [0.5, 0.125],
        "labels": [["b", "c"], []],
        "accepted": [True, False],
    }
