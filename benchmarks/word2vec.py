"""Races `textmill embed` against gensim's skip-gram: speed, the whole job's time, peak memory and quality.

    python benchmarks/word2vec.py DATA                            three seeds of each
    python benchmarks/word2vec.py DATA --dim 300 --seeds 1
    python benchmarks/word2vec.py DATA --corpus other.txt
    python benchmarks/word2vec.py DATA --copies 10 --seeds 1 --cases textmill

DATA holds corpus.txt and wordeval/. A corpus must be lower-case words with spaces between them, so that both tools
see the same tokens. A whole job is a fresh process that goes from raw text to a text file of vectors. gensim's own
evaluators score both.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
from gensim.models import KeyedVectors

GENSIM_JOB = """
import json, sys, time
from gensim.models import Word2Vec
corpus, vectors, options = sys.argv[1:]
model = Word2Vec(sg=1, **json.loads(options))
model.build_vocab(corpus_file=corpus)
start = time.perf_counter()
model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=model.epochs)
speed = model.corpus_total_words * model.epochs / (time.perf_counter() - start)
model.wv.save_word2vec_format(vectors)
print(json.dumps({"vectors": vectors, "words_per_second": speed}))
"""


def gensim_command(corpus: Path, out: Path, settings: dict, seed: int, more: list[str]) -> list[str]:
    names = {"dim": "vector_size", "negatives": "negative"}
    options = {names.get(key, key): value for key, value in settings.items()}
    options |= {"seed": seed, "workers": os.cpu_count()}
    return [sys.executable, "-c", GENSIM_JOB, str(corpus), f"{out}.txt", json.dumps(options)]


def textmill_command(corpus: Path, out: Path, settings: dict, seed: int, more: list[str]) -> list[str]:
    assignments = [f"word2vec.{key}={value}" for key, value in settings.items()] + [f"runtime.seed={seed}", *more]
    command = [str(Path(sys.executable).with_name("textmill")), "embed", str(corpus), "--out", str(out), "--json"]
    return command + [f"--set={assignment}" for assignment in assignments]


CASES = {"textmill": textmill_command, "gensim": gensim_command}


def measure(command: list[str]) -> dict:
    """`peak_mb` is the most that the job's processes held at once, with the libraries that they share counted once.
    `summed_rss_mb` counts those once for each process."""
    start, samples = time.perf_counter(), []
    job = psutil.Popen(command, stdout=subprocess.PIPE)
    while job.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            uses = [process.memory_info() for process in [job, *job.children(recursive=True)]]
            shared = [getattr(use, "shared", 0) for use in uses]  # only Linux tells
            resident = sum(use.rss for use in uses)
            samples.append((resident - sum(shared) + max(shared), resident))
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    if job.returncode:
        raise SystemExit(f"The job ended with status {job.returncode}.")
    # For an instant after it is forked, a process shows its parent's pages as its own. So a peak must last two samples.
    peak, summed = pd.DataFrame(samples).rolling(2).min().max()
    result = json.load(job.stdout)
    figures = {"seconds": seconds, "peak_mb": peak / 1e6, "summed_rss_mb": summed / 1e6, "load": os.getloadavg()[0]}
    return {"vectors": result["vectors"], "words_per_second": result["words_per_second"], **figures}


def quality(path: str, wordeval: Path) -> dict[str, float]:
    vectors = KeyedVectors.load_word2vec_format(path)
    return {
        "analogy": vectors.evaluate_word_analogies(str(wordeval / "questions-words.txt"), restrict_vocab=30_000)[0],
        "wordsim353": vectors.evaluate_word_pairs(str(wordeval / "wordsim353.tsv"))[1][0],
        "simlex999": vectors.evaluate_word_pairs(str(wordeval / "simlex999.txt"))[1][0],
    }


def repeated(corpus: Path, copies: int, target: Path) -> Path:
    with target.open("wb") as file:
        for _ in range(copies):
            file.write(corpus.read_bytes())
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", type=Path, help="in place of DATA/corpus.txt")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--copies", type=int, default=1, help="repeat the corpus; min_count keeps the same vocabulary")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="for textmill alone")
    args = parser.parse_args()
    settings = {"dim": args.dim, "window": 5, "negatives": 5, "sample": 0.001, "epochs": args.epochs}
    settings["min_count"] = 5 * args.copies

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        corpus = args.corpus or args.data / "corpus.txt"
        if args.copies > 1:
            corpus = repeated(corpus, args.copies, Path(scratch) / "corpus.txt")
        for seed in args.seeds:
            for case in args.cases:
                run = measure(CASES[case](corpus, Path(scratch) / f"{case}-{seed}", settings, seed, args.set))
                scores = quality(run.pop("vectors"), args.data / "wordeval")
                rows.append({"case": case, "seed": seed, **run, **scores})
                print(json.dumps(rows[-1]), flush=True)

    means = pd.DataFrame(rows).drop(columns="seed").groupby("case").mean()
    print(f"\nMeans of {len(args.seeds)} seeds on {os.cpu_count()} cores\n{means.round(3).to_string()}")
    if len(means) == len(CASES):
        ratios = means.loc["textmill"] / means.loc["gensim"]
        print(f"Training: {ratios.words_per_second:.1f}x gensim. Whole job: {1 / ratios.seconds:.1f}x.")


if __name__ == "__main__":
    main()
