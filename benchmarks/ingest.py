"""Ingestion speed: TextIngest beside TFX's CsvExampleGen, CorpusIngest, and growth with the number of rows.

    python benchmarks/ingest.py DATA [imdb] [corpus] [scale]

DATA holds imdb/train.csv, mr/train.csv and corpus.txt. Each measurement runs one component under TFX's local runner,
in a process of its own. Times leave out the imports; peak memory includes them.
"""

import argparse
import csv
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BEAM_ARGS = ["--runner=FnApiRunner", "--sdk_container_image=unused"]


def run_component(kind: str, source: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    from tfx.components.example_gen.csv_example_gen.component import CsvExampleGen
    from tfx.orchestration.local.local_dag_runner import LocalDagRunner
    from tfx.orchestration.metadata import sqlite_metadata_connection_config
    from tfx.orchestration.pipeline import Pipeline
    from tfx.proto.example_gen_pb2 import Input

    from textmill.components.corpus_ingest import CorpusIngest
    from textmill.components.text_ingest import TextIngest

    if kind == "CsvExampleGen":
        only_source = Input(splits=[Input.Split(name="all", pattern=source.name)])
        component = CsvExampleGen(input_base=str(source.parent), input_config=only_source)
    elif kind == "TextIngest":
        component = TextIngest(data=str(source), settings="{}", fingerprint="unused")
    else:
        component = CorpusIngest(corpus=str(source), settings="{}", fingerprint="unused")
    with tempfile.TemporaryDirectory() as root:
        metadata = sqlite_metadata_connection_config(f"{root}/metadata.sqlite")
        pipeline = Pipeline("ingest", root, metadata, components=[component], beam_pipeline_args=BEAM_ARGS)
        start = time.perf_counter()
        LocalDagRunner().run(pipeline)
        seconds = time.perf_counter() - start
        if not any(path.stat().st_size for path in Path(root).glob("*/examples/*/Split-train/*")):
            raise RuntimeError(f"{kind} wrote no training rows")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(kind: str, source: Path, amount: float, unit: str) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, peak = process.submit(run_component, kind, source).result()
    print(f"{kind:14}{amount:>11,.0f} {unit:5}{seconds:7.2f} s{amount / seconds:>10,.0f} {unit}/s{peak:>8,.0f} MB peak")
    return seconds, peak


def read_csv(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def imdb(data: Path) -> None:
    source = data / "imdb/train.csv"
    rows = len(read_csv(source))
    runs = [[measure(kind, source, rows, "rows")[0] for kind in ("TextIngest", "CsvExampleGen")] for _ in range(5)]
    ours, stock = map(statistics.median, zip(*runs, strict=True))
    print(f"TextIngest is {stock / ours:.1f}x as fast, by the medians")


def corpus(data: Path) -> None:
    measure("CorpusIngest", data / "corpus.txt", (data / "corpus.txt").stat().st_size / 1e6, "MB")


def scale(data: Path) -> None:
    """Each row is a sentence of MR with its words shuffled, so that nearly all rows differ."""
    sentences, generator, results = read_csv(data / "mr/train.csv"), random.Random(0), []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "rows.csv"
        for rows in (100_000, 1_000_000):
            with source.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(["text", "label"])
                for text, label in generator.choices(sentences, k=rows):
                    words = text.split()
                    writer.writerow([" ".join(generator.sample(words, len(words))), label])
            results.append(measure("TextIngest", source, rows, "rows"))
    (small_time, small_peak), (large_time, large_peak) = results
    print(f"10x the rows take {large_time / small_time:.1f}x the time and {large_peak / small_peak:.2f}x the memory")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (imdb, corpus, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    arguments = parser.parse_args()
    for name in arguments.names:
        benchmarks[name](arguments.data.resolve())
