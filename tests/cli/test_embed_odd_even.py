"""The odd and even example, run as its docstring says, and what can be done with the result."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from gensim.models import KeyedVectors
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
from werkzeug.test import Client

from textmill.formats.records.manifest import EmbeddingsManifest

EXAMPLE = Path(__file__).parents[2] / "examples" / "odd_even.py"
TEXTMILL = Path(sys.executable).with_name("textmill")


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    (folder / "numbers.txt").write_text(run(sys.executable, EXAMPLE).stdout)
    run(TEXTMILL, "embed", folder / "numbers.txt", "--out", folder / "out", "--set", "word2vec.dim=5")
    return folder / "out"


def test_the_neighbours_of_one_are_the_other_odd_words(workspace):
    lines = run(TEXTMILL, "neighbors", workspace, "One", "--count", 4).stdout.splitlines()
    assert {line.split("\t")[0] for line in lines} == {"three", "five", "seven", "nine"}


def test_an_analogy_is_answered_without_tensorflow(workspace):
    done = run(sys.executable, "-X", "importtime", TEXTMILL, "analogy", workspace, "one", "two", "three", "--json")
    assert json.loads(done.stdout)["words"][0]["word"] in {"four", "six", "eight", "ten"}
    assert "textmill.formats.vectors" in done.stderr
    assert "tensorflow" not in done.stderr


def test_an_unknown_word_is_bad_input(workspace):
    assert "Did you mean seven" in run(TEXTMILL, "neighbors", workspace, "sevn", status=2).stderr


def test_a_copy_of_the_export_serves_the_vectors_that_gensim_reads(workspace, tmp_path):
    export = shutil.copytree(workspace / "serving/embeddings/1", tmp_path / "copy")
    peer = KeyedVectors.load_word2vec_format(str(export / "assets.extra/vectors.txt"))
    model = tf.saved_model.load(str(export))

    answer = model.signatures["serving_default"](text=tf.constant(["", "ONE", "one, zebra two", "zebra"]))
    zeros = np.zeros(5)
    np.testing.assert_allclose(answer["embedding"], [zeros, peer["one"], peer["one", "two"].mean(0), zeros], atol=1e-6)
    training = EmbeddingsManifest.read(export).training
    assert (training.corpus_words, training.vocabulary_size) == (6000, 10)
    assert not list(workspace.rglob("checkpoint.npz"))


def test_tensorboards_projector_shows_the_vectors_with_their_words(workspace):
    (folder,) = (workspace / "tensorboard").iterdir()
    routes = ProjectorPlugin(TBContext(logdir=str(folder))).get_plugin_apps()
    words, tensor = (Client(routes[route]).get("/?run=.&name=word2vec").data for route in ("/metadata", "/tensor"))
    peer = KeyedVectors.load_word2vec_format(str(workspace / "serving/embeddings/1/assets.extra/vectors.txt"))
    np.testing.assert_array_equal(np.frombuffer(tensor, np.float32).reshape(10, 5), peer[words.decode().split()])


def test_vectors_from_a_far_smaller_corpus_are_refused(workspace, tmp_path):
    shutil.copytree(workspace, out := tmp_path / "out")
    (tmp_path / "few.txt").write_text("one three five seven nine\ntwo four six eight ten\n" * 20)
    result = json.loads(run(TEXTMILL, "embed", tmp_path / "few.txt", "--out", out, "--json", status=3).stdout)
    assert (result["blessed"], result["version"]) == (False, 1)
    assert "The corpus has 200 words, against 6,000" in result["reasons"][0]
