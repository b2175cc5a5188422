import pytest
import tensorflow as tf

from textmill.formats.records.manifest import Manifest
from textmill.serving import probe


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
