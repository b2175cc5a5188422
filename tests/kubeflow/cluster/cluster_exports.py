"""Every kind of export answers the same in the older TensorFlow that the pinned TF Serving links."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from textmill import pipeline
from textmill.models.bounded import SLICE_TEXTS
from textmill.models.classifiers.networks.registry import MODELS
from textmill.serving.export import LoadedExport
from textmill.serving.server.tf_serving import IMAGE
from tiny_encoders import FAMILIES, SAMPLE, reviews_with_rare_words, write_checkpoint

HERE, OWN_PYTHON = Path(__file__).parent, sys.executable  # before `warm_children` replaces it
TEXTS = [*SAMPLE, "", " ", "witty", "the film is quite dull", "a story " * 300]
TEXTS += [text for text, _ in reviews_with_rare_words(20, "unseen")]
QUICK = {"classifier.epochs": 1, "classifier.refit": False}

CLASSIFIERS = {name: {"classifier.model": name} for name in MODELS} | {
    "a blend": {},
    "characters": {"classifier.model": "cnn", "text.tokenizer": "char"},
    "subwords": {"classifier.model": "average", "text.tokenizer": "subword"},
    "abstaining": {"classifier.model": "ngram", "classifier.target_precision": 0.8, "classifier.off_topic": 0.05},
}
EMBEDDINGS = {
    "words": {},
    "subwords": {"word2vec.subwords": True},
    "phrases": {"word2vec.phrases": True, "word2vec.phrase_threshold": 0.1, "word2vec.pooling": "mean"},
}


def example(text):
    feature = tf.train.Feature(bytes_list=tf.train.BytesList(value=[text]))
    return tf.train.Example(features=tf.train.Features(feature={"text": feature})).SerializeToString()


@pytest.fixture
def assert_same_answers(older_python, tmp_path):
    def check(export):
        texts = [text.encode() for text in TEXTS] + [b"not UTF-8: \xff"]
        requests = {
            ("serving_default", "few"): texts,
            ("serving_default", "sliced"): texts + [b"witty film"] * SLICE_TEXTS,
            ("classify", "few"): list(map(example, texts)),
        }
        (tmp_path / "requests").write_bytes(pickle.dumps(requests))

        def answers_from(python):
            files = [export, tmp_path / "requests", tmp_path / "answers"]
            done = subprocess.run([python, "-I", HERE / "answer.py", *files], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]
            return pickle.loads((tmp_path / "answers").read_bytes())

        older, own = answers_from(older_python), answers_from(OWN_PYTHON)
        assert older.keys() == own.keys() and len(own) >= 2
        for key, expected in own.items():
            if np.asarray(expected).dtype.kind == "f":
                assert np.ptp(expected, axis=0).any(), key  # equal answers would prove little
                np.testing.assert_allclose(older[key], expected, atol=1e-5, err_msg=str(key))
            else:
                assert older[key] == expected, key
        return {name for _, _, name in own}

    return check


@pytest.fixture
def train(train_here, write_table, tmp_path):
    """Gives the export's folder."""

    def run(settings, rows=None, **options):
        data = write_table(tmp_path / "rows.csv", rows or reviews_with_rare_words(500))
        return train_here(data, tmp_path / "out", settings, force=True, **options).model_dir

    return run


def test_the_older_tensorflow_is_the_one_that_the_pinned_server_links(older_python):
    code = "import importlib.metadata as installed; print(installed.version('tensorflow'))"
    version = subprocess.check_output([older_python, "-c", code], text=True).strip()
    assert f"tensorflow/serving:{version}" == IMAGE


@pytest.mark.parametrize("settings", CLASSIFIERS.values(), ids=CLASSIFIERS)
def test_a_classifier(train, assert_same_answers, settings):
    outputs = assert_same_answers(train(QUICK | settings))
    assert ("accepted" in outputs) == ("classifier.off_topic" in settings)


@pytest.mark.parametrize("model", ["ngram", "cnn"])
def test_a_shrunken_classifier(train, assert_same_answers, model):
    export = train(QUICK | {"classifier.model": model, "classifier.off_topic": 0.05}, max_size="260KB")
    assert not (export / "fingerprint.pb").exists()  # so its graph was rewritten
    assert_same_answers(export)


def test_several_labels_and_word_vectors(train, assert_same_answers, tmp_path):
    rows = [(text, label + "|film" * ("film" in text)) for text, label in reviews_with_rare_words(500)]
    (tmp_path / "vectors.txt").write_text("witty 1 0\ndull -1 0\nfilm 0 1\nunseen 1 1\n")
    settings = QUICK | {"classifier.model": "cnn", "data.label_separator": "|"}
    assert "chosen" in assert_same_answers(train(settings, rows, vectors=tmp_path / "vectors.txt"))


@pytest.mark.parametrize("family", FAMILIES)
def test_an_encoder(train, assert_same_answers, tmp_path, family):
    """Half of the families are fine-tuned, and half frozen."""
    settings = {"fine_tune": True, "epochs": 1} if FAMILIES.index(family) % 2 else {"fine_tune": False}
    checkpoint = write_checkpoint(tmp_path / family, family)
    assert_same_answers(train({"encoder": settings | {"blend": False}, "classifier.refit": False}, encoder=checkpoint))


def test_a_cascade(train, assert_same_answers, write_table, tmp_path):
    settings = {"classifier.model": "ngram", "classifier.refit": False, "encoder.fine_tune": False}
    validation = write_table(tmp_path / "validation.csv", reviews_with_rare_words(700, "validation"))
    export = train(settings, encoder=write_checkpoint(tmp_path / "tiny"), validation=validation)
    assert LoadedExport(export).is_cascade
    assert_same_answers(export)


@pytest.mark.parametrize("settings", EMBEDDINGS.values(), ids=EMBEDDINGS)
def test_embeddings(assert_same_answers, warm_children, tmp_path, settings):
    (tmp_path / "corpus.txt").write_text("\n".join(text for text, _ in reviews_with_rare_words(3000)))
    settings = {"word2vec.dim": 8, "word2vec.epochs": 1} | settings
    export = pipeline.embed(tmp_path / "corpus.txt", tmp_path / "out", settings=settings, force=True).model_dir
    assert assert_same_answers(export) == {"embedding"}
