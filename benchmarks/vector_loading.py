"""Times picking a vocabulary out of a large vector file in Beam, beside gensim loading that file.

    python benchmarks/vector_loading.py DATA
    python benchmarks/vector_loading.py DATA --entries 50000      a quick form, on the top of the file

DATA holds spacy-lg.300d.txt and corpus.txt, whose commonest words are the vocabulary. `vocabulary` picks those words
alone; `default` also keeps the default number of extra words. No case is timed for its imports, and each finds the
file in the page cache. The picked vectors are checked against gensim's.
"""

import argparse
import itertools
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import apache_beam as beam
import numpy as np
from gensim.models import KeyedVectors

from textmill.components.vector_ingest import pick_vectors
from textmill.config.sections.vectors import VectorSettings
from textmill.formats.storage import checksum
from textmill.formats.vectors import WordVectors

SETTINGS = {"vocabulary": VectorSettings(extra_words=0), "default": VectorSettings()}
CASES = [*SETTINGS, "gensim"]


def pick(path: Path, wanted: list[str], settings: VectorSettings) -> WordVectors:
    with tempfile.TemporaryDirectory() as folder:
        with beam.Pipeline(argv=["--runner=FnApiRunner"]) as pipeline:
            pick_vectors(pipeline, str(path), settings, wanted, lowercase=True, folder=folder)
        return WordVectors.load(Path(folder))


def compare(path: Path, wanted: list[str], cases: list[str]) -> None:
    checksum(str(path))  # fills the page cache

    seconds, loaded = {}, {}
    for case in cases:
        start = time.perf_counter()
        if case == "gensim":
            loaded[case] = KeyedVectors.load_word2vec_format(str(path), no_header=True)
        else:
            loaded[case] = pick(path, wanted, SETTINGS[case])
        seconds[case] = time.perf_counter() - start
        size = len(loaded[case] if case == "gensim" else loaded[case].words)
        print(f"{case:10} {seconds[case]:6.2f} s  {size:7,} vectors  load {os.getloadavg()[0]:.1f}", flush=True)

    if (peer := loaded.pop("gensim", None)) is not None:
        shared = [word for word in wanted if word in peer]
        for case, vectors in loaded.items():
            np.testing.assert_array_equal(vectors.matrix[[vectors.row(word) for word in shared]], peer[shared])
            print(f"{case}: {seconds['gensim'] / seconds[case]:.1f}x gensim; {len(shared):,} vectors are equal")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--file", default="spacy-lg.300d.txt", help="a file in DATA, in GloVe's format")
    parser.add_argument("--entries", type=int, help="use only so many lines of the file")
    parser.add_argument("--words", type=int, default=20_000, help="the size of the vocabulary")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    args = parser.parse_args()
    with (args.data / "corpus.txt").open(encoding="utf-8") as corpus:
        wanted = [word for word, _ in Counter(w for line in corpus for w in line.split()).most_common(args.words)]
    with tempfile.TemporaryDirectory() as scratch:
        path = args.data / args.file
        if args.entries:
            with path.open("rb") as lines:
                path = Path(scratch, "top.txt")
                path.write_bytes(b"".join(itertools.islice(lines, args.entries)))
        compare(path, wanted, args.cases)


if __name__ == "__main__":
    main()
