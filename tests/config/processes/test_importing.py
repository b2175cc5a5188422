import subprocess
import sys

SCRIPT = """
import gc, sys
from textmill.config.processes.importing import import_tensorflow_alone
import_tensorflow_alone()
assert "tensorflow" in sys.modules and "keras" not in sys.modules and gc.isenabled()
import tensorflow_text  # it needs Keras, and an export may need it
assert tensorflow_text.WhitespaceTokenizer().tokenize("a b").numpy().tolist() == [b"a", b"b"]
"""


def test_tensorflow_is_imported_without_keras_and_what_needs_keras_still_loads():
    subprocess.run([sys.executable, "-P", "-c", SCRIPT], check=True)
