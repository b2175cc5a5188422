"""Runs the benchmarks one after another: all of them, or a quick part. One that fails does not stop the rest.

python benchmarks/run.py DATA [--quick] [--peers PYTHON] [--skip N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent

# Each is a script and its arguments. DATA and PEERS stand for the options, and KEPT for a folder that they share.
QUICK = [
    "accuracy DATA default mr banking77 --keep KEPT",
    "serving_speed DATA mr --keep KEPT",
    "server_load DATA speed --keep KEPT",
    "stock DATA imdb",
    "training_speed DATA average bilstm",
    "verbs DATA small demo",
    "word2vec DATA --words 4000000 --seeds 1 --cases textmill gensim",
    "word_vector_features DATA subwords --words 300000",
    "search DATA trec --seconds 30",
    "size DATA default trec",
    "encoders DATA auto banking77",
    "unlabelled DATA teacher trec",
    "scale DATA --rows 100000",
    "gate_simulation 200",
]
WHOLE = [
    "accuracy DATA default --keep KEPT",
    *(f"{script} DATA --keep KEPT" for script in ("serving_speed", "server_load", "large_inputs")),
    *(f"accuracy DATA {suite}" for suite in ("vectors", "examples", "folds", "labels")),
    *(f"{script} DATA" for script in ("stock", "verbs", "training_speed", "input_speed", "ingest", "many_classes")),
    "scale DATA --fasttext",
    "word2vec DATA --seeds 1",
    "word2vec DATA --seeds 1 --dim 300 --epochs 1 --cases textmill gensim",
    *(f"{script} DATA" for script in ("word_vector_features", "subword_methods", "vector_loading")),
    "search DATA",
    *(f"size DATA {suite}" for suite in ("default", "encoder", "fasttext")),
    *(f"encoders DATA {suite}" for suite in ("auto", "retraining")),
    *(f"unlabelled DATA {suite}" for suite in ("teacher", "rounds", "monitor", "million")),
    *(f"unlabelled DATA {suite} --encoder" for suite in ("teacher", "one_round", "groups", "off_topic")),
    "devices quality DATA",
    *(f"{script} DATA" for script in ("reasons", "crashes", "nights")),
    "gate_simulation",
]
WITH_PEERS = [
    f"encoders DATA {suite} --peers PEERS" for suite in ("fine_tuned", "few_labels", "prediction", "reference")
]


def run(benchmark: str, names: dict[str, str]) -> bool:
    """Whether it ended well."""
    script, *words = benchmark.split()
    start = time.perf_counter()
    command = [sys.executable, str(HERE / f"{script}.py"), *(names.get(word, word) for word in words)]
    status = subprocess.run(command, check=False).returncode
    print(f"{f'FAILED with status {status}' if status else 'done'} in {time.perf_counter() - start:.0f} s", flush=True)
    return status == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--peers", help="the Python of an environment with PyTorch's libraries")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first N, to go on after an interruption")
    arguments = parser.parse_args()
    benchmarks = QUICK if arguments.quick else WHOLE + (WITH_PEERS if arguments.peers else [])
    failed = []
    with tempfile.TemporaryDirectory() as kept:
        for number, benchmark in list(enumerate(benchmarks, 1))[arguments.skip :]:
            print(f"\n== {number} of {len(benchmarks)}: {benchmark}", flush=True)
            if not run(benchmark, {"DATA": arguments.data, "PEERS": arguments.peers, "KEPT": kept}):
                failed.append(benchmark)
    sys.exit(f"These failed: {'; '.join(failed)}" if failed else 0)
