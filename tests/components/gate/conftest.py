"""Nights in a hundredth of a second each: the real gate and store, with naive Bayes in place of TensorFlow."""

import json
import pickle
import random
import shutil
import string
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from textmill.components.gate.candidate import Candidate
from textmill.components.gate.judgement import judge
from textmill.components.gate.labelled_data import LabelledData
from textmill.components.gate.served import keep_for_later_runs
from textmill.config.sections.gate import GateSettings
from textmill.formats.records.digests import GRAPH, file_digest
from textmill.formats.records.manifest import EXTRA, ClassifierManifest
from textmill.formats.records.profile import DataProfile
from textmill.formats.splitting import digests_and_families, hash_places
from textmill.serving.store import Record, Store

WORDS = ["".join(random.Random(number).choices(string.ascii_lowercase, k=7)) for number in range(1300)]
CLASSES = ["neg", "pos", "spam", "question"]


@pytest.fixture(scope="session")
def rows():
    """Made-up rows of (text, label) that take thousands of examples to learn, and never allow a perfect score."""

    def make(count, seed=0, classes=("neg", "pos")):
        chance, made = random.Random(seed), []
        for _ in range(count):  # so that more rows begin with the same ones
            label = chance.choice(classes)
            hinted = [label if chance.random() < 0.75 else chance.choice(classes) for _ in range(3)]
            hints = [WORDS[500 + 200 * CLASSES.index(name) + int(200 * chance.random() ** 2)] for name in hinted]
            made.append((" ".join(hints + chance.choices(WORDS[:500], k=3)) + " .", label))
        return made

    return make


class BayesScorer:
    def answer_files(self, export, files):
        tables = [self.answer_texts(export, pq.read_table(file)["text"].to_pylist()) for file in files]
        return [lambda table=table: table for table in tables]

    def answer_texts(self, export, texts):
        model, accept_from = pickle.loads((export / "model").read_bytes())
        scores = model.predict_proba(texts)
        top, confidence = model.classes_[scores.argmax(1)].tolist(), scores.max(1)
        chosen = [[label] for label in top]
        return pa.table({"chosen": chosen, "top": top, "confidence": confidence, "accepted": confidence >= accept_from})


class Nights:
    """Call it with a night's rows. It trains, judges, publishes unless refused, and returns the verdict."""

    def __init__(self, folder):
        self.folder, self.store, self.count = folder, Store(folder / "out", "classifier"), 0
        self.scorer, self.candidate, self.file_rows = BayesScorer(), None, 10**6

    def __call__(self, rows, gate=None, label_map=None, classifier=None, recipe=None, split_by="family", **training):
        self.count += 1
        night = self.folder / f"night-{self.count}"
        (night / "export" / "assets").mkdir(parents=True)
        data, trained_on = self.ingest(rows, label_map or {}, split_by, night)
        self.train(trained_on, classifier or {}, night / "export", **training)
        candidate = self.candidate = Candidate(night / "export", data, self.scorer, recipe or {})
        verdict = judge(candidate, self.store.served(), GateSettings(**gate or {}))

        def fill(export, private):
            shutil.copytree(candidate.export, export, dirs_exist_ok=True)
            (export / EXTRA / "metrics.json").write_text(json.dumps(verdict.metrics))
            keep_for_later_runs(str(private), candidate, self.store.served())

        if not verdict.reasons:
            self.store.publish(Record(graph_digest=file_digest(candidate.export / GRAPH), memory=verdict.memory), fill)
        return verdict

    def ingest(self, rows, label_map, split_by, night):
        rows = [(text, name) for text, label in rows if (name := label_map.get(label, label))]
        texts, labels = pa.array([text for text, _ in rows]), [label for _, label in rows]
        digests, families = digests_and_families(texts)
        families = digests if split_by == "templates" else families
        table = pa.table(
            {"text": texts, "labels": [[label] for label in labels], "digest": digests, "family": families}
        )
        table = table.append_column("file", [["data.csv"] * len(rows)]).append_column("line", [range(2, len(rows) + 2)])
        is_test = hash_places(digests if split_by == "digest" else families) >= 0.9
        splits = {"train": table.filter(~is_test).sort_by("digest"), "test": table.filter(is_test).sort_by("digest")}
        files = {name: self.write_files(split, night / name) for name, split in splits.items()}
        lengths = [len(text) for text, _ in rows]
        profile = DataProfile(
            rows={"validation": 0} | {name: len(split) for name, split in splits.items()},
            labels={name: Counter(label for (label,) in split["labels"].to_pylist()) for name, split in splits.items()},
            multi_label=False,
            mean_length=np.mean(lengths),
            median_length=np.median(lengths),
            label_map=label_map,
        )
        return LabelledData(profile, files["test"], files["train"]), splits["train"]

    def write_files(self, rows, prefix):
        rows, paths = rows.sort_by("family"), []
        for start in range(0, len(rows), self.file_rows):
            paths.append(f"{prefix}-{start}")
            pq.write_table(rows[start : start + self.file_rows], paths[-1])
        return paths

    def fit(self, texts, labels):
        return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)

    def train(self, rows, classifier, export, share_learnt=1.0, accept_from=0):
        rows = rows[: int(share_learnt * len(rows))]
        model = self.fit(rows["text"].to_pylist(), [label for (label,) in rows["labels"].to_pylist()])
        (export / "model").write_bytes(pickle.dumps((model, accept_from)))
        (export / GRAPH).write_text("a graph")
        (export / "assets" / "word").write_text("".join(f"{word} 2\n" for word in WORDS))
        ClassifierManifest(
            labels=model.classes_.tolist(),
            abstains=accept_from > 0,
            settings={"text": {}, "classifier": classifier, "seed": 0},
            training={"model": "bayes", "history": {}, "notes": [], "code": ""},
        ).write(export)

    def make_format_1(self):
        """Leave only what the first release kept of the served version."""
        private = self.store.served().private
        ledger = pq.read_table(private / "rows.parquet").to_pandas()
        np.save(private / "trained_on.npy", ledger["digest"][ledger["trained"]].to_numpy())
        for file in private.glob("*.parquet"):
            file.unlink()
        record = json.loads((private / "record.json").read_text())
        record["memory"] = {"data": record["memory"]["data"], "shortfalls": {}}
        (private / "record.json").write_text(json.dumps(record))


@pytest.fixture
def night(tmp_path):
    return Nights(tmp_path)


@pytest.fixture
def other_night(tmp_path):
    """The same in a second workspace."""
    return Nights(tmp_path / "other")
