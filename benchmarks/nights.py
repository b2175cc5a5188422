"""Replays thirty nights of retraining, and checks the gate's verdicts against test files that it never sees.

    python benchmarks/nights.py DATA [--series mr-200 ...] [--model ngram] [--seed 1] [--out FOLDER [--seconds 150]]

nightly_data.py has the nights. Every run is the real pipeline, with default gate settings and no --force. An accident's
cost is the served version's score on the official test file less the candidate's, where an unsure answer counts as
wrong. With --out, a replay goes on from where it stopped, as it does after --seconds.
"""

import argparse
import itertools
import json
import os
import random
import re
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measuring import TEXTMILL, measure, read_csv, write_csv
from nightly_data import NIGHTS, Night, Series

from textmill.config.job import Job
from textmill.pipeline import Result, make_job
from textmill.pipeline.runner.finish import finish
from textmill.pipeline.runner.nodes import CompiledRun
from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from textmill.serving import load

SERIES = ["banking77-200", "banking77-5000", "mr-200", "mr-5000"]
COSTLY = 0.03
Entry = dict[str, Any]


def start(job: Job) -> tuple[CompiledRun, str]:
    """Run all but the last step. They run in this process, which spares each night the frameworks' start-up."""
    Workspace.create(job.out)
    run_id = uuid.uuid4().hex
    run = CompiledRun(job, run_id)
    for name in list(run.nodes)[:-1]:
        run.run(name)
    return run, run_id


def push(job: Job, run: CompiledRun, run_id: str) -> Result:
    run.run("pusher")
    return finish(job, run_id)


def real_score(export: Path, test: Path, label_map: dict[str, str]) -> float:
    """Accuracy on the official test file, with both sides' labels under their latest names."""
    texts, truth = read_csv(test)
    classifier = load(export)
    answers = classifier.answer(texts)
    given = [classifier.labels[top] for top in answers.scores.argmax(1)]
    truth, given = (np.array([label_map.get(label, label) for label in labels]) for labels in (truth, given))
    return float(np.mean((truth == given) & answers.accepted))


def run_night(night: Night, test: Path, folder: Path, options: argparse.Namespace) -> Entry:
    data = write_csv(folder / "data.csv", night.rows)
    os.truncate(data, data.stat().st_size - night.cut_bytes)
    settings = {"data.label_map": night.label_map, "runtime.keep_runs": 1, "runtime.seed": options.seed}
    job = make_job("train", folder / "out", settings | night.settings, model=options.model, data=data)
    result = push(job, *start(job))
    candidate = History(Workspace(job.out)).run(result.run_id).trainer.export
    return {
        "night": night.number,
        "event": night.event,
        "rows": len(night.rows),
        "accident": bool(night.cause),
        "refused": result.outcome == "refused",
        "true_cause": bool(night.cause and re.search(night.cause, " ".join(result.reasons))),
        "score": real_score(candidate, test, night.label_map),
        "reasons": result.reasons,
    }


def replay(name: str, folder: Path, options: argparse.Namespace) -> Iterator[Entry]:
    """Run the nights that the folder's log does not have yet."""
    data_set, rows = name.rsplit("-", 1)
    audited = folder / "audit.json"

    def audit(top: int) -> list[str]:
        if not audited.exists():
            audited.write_text(json.dumps(measure(TEXTMILL, "audit", folder / "out", "--top", top, "--json").json))
        return [row["text"] for row in json.loads(audited.read_text())["rows"]]

    done = len(read_log(folder))
    for night in Series(options.data, data_set, int(rows), options.seed, audit):
        if night.number > done:
            entry = run_night(night, options.data / data_set / "test.csv", folder, options)
            with (folder / "log.jsonl").open("a") as log:
                print(json.dumps(entry), file=log)
            yield entry


def read_log(folder: Path) -> list[Entry]:
    log = folder / "log.jsonl"
    return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []


def summarise(name: str, log: list[Entry]) -> None:
    good = [entry for entry in log if not entry["accident"]]
    published = [entry for entry in log if not entry["refused"]]
    print(
        f"{name}: {sum(not entry['refused'] for entry in good)} of {len(good)} good nights published. The last served "
        f"model scores {published[-1]['score']:.1%}, and the last good night's {good[-1]['score']:.1%}."
    )
    served = 0.0
    for entry, following in zip(log, [*log[1:], None], strict=True):
        if entry["accident"] and following:
            cost = served - entry["score"]
            verdict = (
                "published" if not entry["refused"] else "refused" + ("" if entry["true_cause"] else ", cause missed")
            )
            is_miss = following["refused"] or (cost >= COSTLY and not (entry["refused"] and entry["true_cause"]))
            print(
                f"  {entry['event']:<24} costs {100 * cost:5.1f} points: {verdict}; the next night is "
                f"{'refused' if following['refused'] else 'published'}{'  <- MISS' if is_miss else ''}"
            )
        elif entry["refused"]:
            print(f"  good night {entry['night']} ({entry['event']}) is refused: {entry['reasons'][0]}")
        if not entry["refused"]:
            served = entry["score"]


def other_accidents(folder: Path, options: argparse.Namespace) -> None:
    """The two that are not about a night's labelled rows: a scrambled corpus, and runs that overlap."""
    rows = list(zip(*read_csv(options.data / "banking77" / "train.csv"), strict=True))
    chance = random.Random(options.seed)
    chance.shuffle(rows)
    texts = [text.split() for text, _ in rows]
    all_words = [word for words in texts[:8000] for word in words]
    scrambled = iter(chance.sample(all_words, len(all_words)))
    shuffled = [list(itertools.islice(scrambled, len(words))) for words in texts[:8000]]
    for name, corpus in {"first": texts[:8000], "shuffled": shuffled, "grown": texts[:8500]}.items():
        (folder / "corpus.txt").write_text("".join(" ".join(words) + "\n" for words in corpus), "utf-8")
        job = make_job("embed", folder / "out", data=folder / "corpus.txt")
        result = push(job, *start(job))
        print(f"embed, {name} corpus: {result.outcome}. {' '.join(result.reasons or result.findings[-1:])}")

    files = [write_csv(folder / f"{size}.csv", rows[:size]) for size in (1000, 1100, 1200)]
    first, early, late = (make_job("train", folder / "out", model="ngram", data=file) for file in files)
    push(first, *start(first))
    judged_early = start(early)
    push(late, *start(late))
    result = push(early, *judged_early)
    print(f"train, overtaken by another run: {result.outcome}. {' '.join(result.reasons)}")


def main(options: argparse.Namespace) -> None:
    deadline = time.monotonic() + options.seconds
    for name in options.series:
        folder = options.out / name
        folder.mkdir(parents=True, exist_ok=True)
        if name == "other":
            other_accidents(Path(tempfile.mkdtemp(dir=folder)), options)
            continue
        for entry in replay(name, folder, options):
            print(name, json.dumps(entry), file=sys.stderr)
            if time.monotonic() > deadline and entry["night"] < NIGHTS:
                sys.exit("Out of time. Run the same command again to go on.")
        summarise(name, read_log(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("data", type=Path)
        parser.add_argument("--series", nargs="+", default=[*SERIES, "other"], choices=[*SERIES, "other"])
        parser.add_argument("--model", default="auto")
        parser.add_argument("--seed", type=int, default=1)
        parser.add_argument("--out", type=Path, default=Path(scratch))
        parser.add_argument("--seconds", type=float, default=float("inf"))
        main(parser.parse_args())
