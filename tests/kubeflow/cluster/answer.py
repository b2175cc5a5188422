"""Saves an export's answers from the C++ loader of this interpreter's TensorFlow: answer.py EXPORT REQUESTS OUTPUT

It imports neither TensorFlow nor textmill, as it also runs in an environment that has an older one and no textmill.
"""

import json
import pickle
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    export, requests, output = map(Path, sys.argv[1:])
    session_type = runpy.run_path(str(Path(__file__).parents[3] / "serving/c_session.py"))["CSession"]
    manifest = json.loads((export / "assets.extra/manifest.json").read_bytes())
    session = session_type(export, manifest.get("needs_text_ops", False))
    answers = {
        (signature, size, name): values.tolist()
        for (signature, size), strings in pickle.loads(requests.read_bytes()).items()
        if signature in session.meta_graph.signature_def
        for name, values in session.run(signature, strings).items()
    }
    output.write_bytes(pickle.dumps(answers))
