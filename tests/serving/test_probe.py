import os

import pytest
import tensorflow as tf

from textmill.formats.records.manifest import EXTRA, Manifest
from textmill.serving import probe

pytestmark = pytest.mark.usefixtures("warm_children")


@pytest.mark.parametrize(
    ("scores", "problem"),
    [
        (lambda sizes: sizes / 0, "`scores` is not finite"),
        (lambda sizes: tf.py_function(tf.identity, [sizes], tf.float32), "PyFunc"),
        (lambda sizes: tf.function(tf.sigmoid, jit_compile=True)(sizes), "needs XLA"),
    ],
)
def test_what_a_stock_server_could_not_answer_from_is_found(scores, problem, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)
    def serve(text):
        return {"scores": scores(tf.cast(tf.strings.length(text), tf.float32))}

    tf.saved_model.save(tf.Module(), str(tmp_path), serve)
    Manifest(kind="classifier").write(tmp_path)
    assert problem in probe.failure(tmp_path)


def test_a_probe_that_takes_too_long_is_ended(tmp_path, monkeypatch):
    (tmp_path / EXTRA).mkdir()
    os.mkfifo(tmp_path / EXTRA / "manifest.json")  # reading it never ends
    monkeypatch.setattr(probe, "TIME_LIMIT", 0.1)
    assert probe.failure(tmp_path) == "it gave no answer within 0.1 s"
