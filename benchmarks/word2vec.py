"""Races `textmill embed` against gensim: speed, the whole job's time, peak memory and quality.

    python benchmarks/word2vec.py DATA                            three seeds of each
    python benchmarks/word2vec.py DATA --dim 300 --seeds 1
    python benchmarks/word2vec.py DATA --corpus other.txt
    python benchmarks/word2vec.py DATA --words 1000000 --seeds 1  a quick form, on the start of the corpus
    python benchmarks/word2vec.py DATA --copies 10 --seeds 1 --cases textmill
    python benchmarks/word2vec.py DATA --cases textmill --set word2vec.sized_for=gpu --set runtime.cpu_devices=4

The case `gensim` is its skip-gram, and `cbow` its default. DATA holds corpus.txt and wordeval/. A corpus must be
lower-case words with spaces between them, so that both tools see the same tokens. A whole job is a fresh process that
goes from raw text to a text file of vectors. gensim's own evaluators score them all.
"""

import argparse
import functools
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from gensim.models import KeyedVectors
from measuring import TEXTMILL, measure

from textmill.config.processes.hardware import usable_cpus

GENSIM_JOB = """
import json, sys, time
from gensim.models import Word2Vec
corpus, vectors, options = sys.argv[1:]
model = Word2Vec(**json.loads(options))
model.build_vocab(corpus_file=corpus)
start = time.perf_counter()
model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=model.epochs)
speed = model.corpus_total_words * model.epochs / (time.perf_counter() - start)
model.wv.save_word2vec_format(vectors)
print(json.dumps({"vectors": vectors, "words_per_second": speed}))
"""


def gensim_command(corpus: Path, out: Path, settings: dict, seed: int, more: list[str], sg: int = 1) -> list[str]:
    names = {"dim": "vector_size", "negatives": "negative"}
    options = {names.get(key, key): value for key, value in settings.items()}
    options |= {"sg": sg, "seed": seed, "workers": usable_cpus()}
    return [sys.executable, "-c", GENSIM_JOB, str(corpus), f"{out}.txt", json.dumps(options)]


def textmill_command(corpus: Path, out: Path, settings: dict, seed: int, more: list[str]) -> list[str]:
    assignments = [f"word2vec.{key}={value}" for key, value in settings.items()] + [f"runtime.seed={seed}", *more]
    command = [str(TEXTMILL), "embed", str(corpus), "--out", str(out), "--json"]
    return command + [f"--set={assignment}" for assignment in assignments]


CASES = {"textmill": textmill_command, "gensim": gensim_command, "cbow": functools.partial(gensim_command, sg=0)}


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


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", type=Path, help="in place of DATA/corpus.txt")
    parser.add_argument("--words", type=int, help="use only the corpus's first lines, up to so many words")


def chosen_corpus(args: argparse.Namespace, scratch: Path) -> Path:
    """The corpus that those options name. A part of one is written into `scratch`."""
    corpus, words = args.corpus or args.data / "corpus.txt", 0
    if not args.words:
        return corpus
    with corpus.open("rb") as lines, (scratch / "start.txt").open("wb") as start:
        for line in lines:
            start.write(line)
            if (words := words + len(line.split())) >= args.words:
                break
    return scratch / "start.txt"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpus_options(parser)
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
        corpus = chosen_corpus(args, Path(scratch))
        if args.copies > 1:
            corpus = repeated(corpus, args.copies, Path(scratch) / "corpus.txt")
        for seed in args.seeds:
            for case in args.cases:
                run = measure(*CASES[case](corpus, Path(scratch) / f"{case}-{seed}", settings, seed, args.set))
                scores = quality(run.json["vectors"], args.data / "wordeval")
                costs = {
                    "words_per_second": run.json["words_per_second"],
                    "seconds": run.seconds,
                    "peak_mb": run.peak_mb,
                }
                rows.append({"case": case, "seed": seed, **costs, **scores})
                print(json.dumps(rows[-1]), flush=True)

    means = pd.DataFrame(rows).drop(columns="seed").groupby("case").mean()
    print(f"\nMeans of {len(args.seeds)} seeds on {usable_cpus()} cores\n{means.round(3).to_string()}")
    for peer in means.index.drop("textmill") if "textmill" in means.index else []:
        ratios = means.loc["textmill"] / means.loc[peer]
        print(f"Training: {ratios.words_per_second:.1f}x {peer}. Whole job: {1 / ratios.seconds:.1f}x.")


if __name__ == "__main__":
    main()
