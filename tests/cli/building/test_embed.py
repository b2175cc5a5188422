"""What `textmill embed` publishes for the odd and even example."""

import json
import random
import shutil
from collections import Counter

import numpy as np
import tensorflow as tf
from gensim.models import KeyedVectors
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
from werkzeug.test import Client

from textmill.formats.records.manifest import EmbeddingsManifest
from textmill.formats.vectors.arrays import unit_length


def test_a_copy_of_the_export_serves_the_vectors_that_gensim_reads(embedded, tmp_path):
    export = shutil.copytree(embedded / "serving/embeddings/1", tmp_path / "copy")
    peer = KeyedVectors.load_word2vec_format(str(export / "assets.extra/vectors.txt"))
    model = tf.saved_model.load(str(export))

    answer = model.signatures["serving_default"](text=tf.constant(["", "ONE", "one, zebra two", "zebra"]))
    counts = Counter(embedded.with_name("numbers.txt").read_text().split())
    weights = {word: 0.005 / (0.005 + count / 6000) for word, count in counts.items()}
    unit = {word: peer.get_vector(word, norm=True) for word in counts}
    common = np.average(list(unit.values()), axis=0, weights=[counts[word] * weights[word] for word in counts])
    one, two = (weights[word] * (unit[word] - common) for word in ("one", "two"))
    expected = unit_length(np.array([np.zeros(5), one, one + two, np.zeros(5)]))
    np.testing.assert_allclose(answer["embedding"], expected, atol=1e-3)
    training = EmbeddingsManifest.read(export).training
    assert (training.corpus_words, training.vocabulary_size) == (6000, 10)
    assert not list(embedded.rglob("checkpoint.npz"))


def test_tensorboards_projector_shows_the_vectors_with_their_words(embedded):
    (folder,) = (embedded / "tensorboard").iterdir()
    routes = ProjectorPlugin(TBContext(logdir=str(folder))).get_plugin_apps()
    words, tensor = (Client(routes[route]).get("/?run=.&name=word2vec").data for route in ("/metadata", "/tensor"))
    peer = KeyedVectors.load_word2vec_format(str(embedded / "serving/embeddings/1/assets.extra/vectors.txt"))
    np.testing.assert_array_equal(np.frombuffer(tensor, np.float32).reshape(10, 5), peer[words.decode().split()])


def test_vectors_from_a_far_smaller_corpus_are_refused(embedded, cli, tmp_path):
    shutil.copytree(embedded, out := tmp_path / "out")
    chance, groups = random.Random(0), ["one three five seven nine", "two four six eight ten"] * 20
    (tmp_path / "few.txt").write_text("".join(" ".join(chance.sample(words.split(), 5)) + "\n" for words in groups))
    result = json.loads(
        cli("embed", tmp_path / "few.txt", "--out", out, "--set", "word2vec.epochs=2", "--json", status=3).stdout
    )
    assert (result["blessed"], result["version"]) == (False, 1)
    assert "The corpus has 200 words, against 6,000" in result["reasons"][0]
