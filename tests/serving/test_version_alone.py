"""A version's folder is all that serving needs."""

import shutil
import subprocess
import sys

SCRIPT = """
import sys, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
answer = model.signatures["serving_default"](text=tf.constant(["a gorgeous, witty film"]))
assert not [name for name in sys.modules if name.startswith(("textmill", "tensorflow_text", "tensorflow_transform"))]
print(answer["label"].numpy()[0].decode(), *sorted(answer))
"""


def test_a_copied_version_answers_with_tensorflow_alone(trained, tmp_path):
    copy = shutil.copytree(trained.out / "serving/classifier/1", tmp_path / "copy")
    done = subprocess.run([sys.executable, "-c", SCRIPT, copy], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["pos", "classes", "confidence", "label", "scores"]
    assert not [file for file in copy.rglob("*") if file.is_file() and b"tedious awful film" in file.read_bytes()]
