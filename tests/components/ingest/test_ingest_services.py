"""Sources that are not local files: S3 on a loopback server, and a data set of our own in TFDS."""

import functools
import io
import os

import boto3
import botocore.client
import botocore.exceptions
import botocore.session
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow_datasets as tfds
from moto.server import ThreadedMotoServer

from textmill.components.ingest import passes
from textmill.config.errors import InputError, StorageError
from textmill.config.sections.data import DataSettings
from textmill.formats.sources import fingerprint, read_rows
from textmill.formats.splitting import SPLITS


def rows(source, **settings):
    return [row for batch in read_rows(source, DataSettings(**settings), labelled=True) for row in batch.to_pylist()]


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # Beam makes a session for every call, and each would parse boto's descriptions of S3 again.
    monkeypatch.setattr(botocore.session, "create_loader", functools.cache(botocore.session.create_loader))
    yield boto3.resource("s3").create_bucket(Bucket="texts")
    server.stop()


def test_s3_as_source_and_artifact_root(bucket, ingest, monkeypatch):
    parquet = io.BytesIO()
    pq.write_table(pa.table({"text": ["last"], "label": ["a"]}), parquet)
    bucket.put_object(Key="data/1.csv", Body="text,label\n" + "".join(f"row {n},{'ab'[n % 2]}\n" for n in range(60)))
    bucket.put_object(Key="data/2.parquet", Body=parquet.getvalue())
    assert [len(rows(f"s3://texts/{key}")) for key in ("data", "data/*.csv", "data/2.parquet")] == [61, 60, 1]

    monkeypatch.setattr(passes, "TASK_BYTES", 400)
    result = ingest(data="s3://texts/data/", root="s3://texts/artifacts")
    assert sum(result.profile.rows.values()) == 61
    assert len(result.rows("train")) == result.profile.rows["train"]
    assert not [item.key for item in bucket.objects.all() if "scratch" in item.key]

    before = fingerprint("s3://texts/data")
    bucket.put_object(Key="data/1.csv", Body="text,label\n")
    assert fingerprint("s3://texts/data") != before
    for missing in ("s3://texts/gone.csv", "s3://gone/data.csv"):
        with pytest.raises(InputError, match="Check the path"):
            rows(missing)


@pytest.mark.parametrize("operation", ["ListObjectsV2", "HeadObject", "GetObject"])
@pytest.mark.parametrize(("status", "raised"), [(403, InputError), (503, StorageError)])
def test_only_a_refusal_by_s3_is_bad_input(bucket, monkeypatch, operation, status, raised):
    bucket.put_object(Key="data/1.csv", Body="text,label\nfine,a\n")
    call = botocore.client.BaseClient._make_api_call

    def failing(client, name, parameters):
        if name == operation:
            raise botocore.exceptions.ClientError({"ResponseMetadata": {"HTTPStatusCode": status}}, name)
        return call(client, name, parameters)

    monkeypatch.setattr(botocore.client.BaseClient, "_make_api_call", failing)
    monkeypatch.setattr("apache_beam.utils.retry.Clock.sleep", lambda *_: None)  # Beam backs off for hours
    with pytest.raises(raised, match="Cannot read s3://texts/data"):
        rows("s3://texts/data/")


@pytest.fixture
def own_catalogue(tmp_path, monkeypatch):
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", tmp_path / "tfds")  # TFDS_DATA_DIR is read only on import
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)


class ToyReviews(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.2.0")

    def _info(self):
        features = {"sentence": tfds.features.Text(), "label": tfds.features.ClassLabel(names=["neg", "pos"])}
        features["tags"] = tfds.features.Sequence(tfds.features.ClassLabel(names=["x", "y"]))
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, download_manager):
        sizes = {"train": 40, "validation": 5, "test": 12, "unsupervised": 7}
        return {split: self._generate_examples(split, size) for split, size in sizes.items()}

    def _generate_examples(self, split, size):
        for row in range(size):
            label = row % 2 if split in ("train", "test") else -1
            yield row, {"sentence": f"{split} café {row}", "label": label, "tags": ["x", "y"][: row % 3]}


def test_tfds_with_its_own_splits_and_label_names(ingest, own_catalogue, monkeypatch):
    monkeypatch.setattr(passes, "TASK_BYTES", 1500)
    result = ingest(data="tfds:toy_reviews")
    assert result.profile.labels["test"] == {"neg": 6, "pos": 6}
    # The data set's own validation split has no labels, so ours comes from its training rows.
    assert sorted(result.column("train") + result.column("validation")) == sorted(f"train café {n}" for n in range(40))
    assert ingest(corpus="tfds:toy_reviews").profile.documents == 47

    assert {row["file"] for row in rows("tfds:toy_reviews")} == {"tfds:toy_reviews@test"}
    tagged = {row["text"]: row["labels"] for row in rows("tfds:toy_reviews@train", label_column="tags")}
    assert [tagged[f"train café {row}"] for row in range(3)] == [[], ["x"], ["x", "y"]]
    assert (
        fingerprint("tfds:toy_reviews") == fingerprint("tfds:toy_reviews:1.2.0") != fingerprint("tfds:toy_reviews@test")
    )
    with pytest.raises(InputError, match=r"no split 'dev'. Its splits are train"):
        rows("tfds:toy_reviews@dev")


class ToyEmotions(tfds.core.GeneratorBasedBuilder):
    """Laid out as GoEmotions is, with a truth value for each label."""

    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {"comment_text": tfds.features.Text(), "joy": np.bool_, "fear": np.bool_}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, download_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for row in range(30):
            yield row, {"comment_text": f"café {row}", "joy": row % 3 != 0, "fear": row % 3 != 1}


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_tfds_with_a_column_for_each_label_in_either_format(ingest, own_catalogue, monkeypatch, file_format):
    monkeypatch.setattr(passes, "TASK_BYTES", 1000)
    ToyEmotions(file_format=file_format).download_and_prepare()
    expected = {f"café {row}": [["fear"], ["joy"], ["fear", "joy"]][row % 3] for row in range(30)}
    assert {row["text"]: sorted(row["labels"]) for row in rows("tfds:toy_emotions")} == expected
    result = ingest(data="tfds:toy_emotions")
    assert {row["text"]: row["labels"] for split in SPLITS for row in result.rows(split)} == expected
