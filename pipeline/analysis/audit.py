"""Finds the training rows most likely to be mislabelled."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf

from ...components.io.artifacts import read_table, row_groups, text_batches
from ...config.sections.classifier import ClassifierSettings
from ...config.sections.text import TextSettings
from ...formats.records.profile import DataProfile
from ...models.classifiers.selection.calibration import Blend
from ...models.classifiers.selection.out_of_fold import out_of_fold_logits
from ...models.classifiers.task import Task
from ...models.classifiers.token_rows import Lexicon
from ...models.classifiers.training.rows import Rows
from ...models.classifiers.training.trainer import Workshop
from ...models.devices import mirrored_strategy
from ...transforms import ngrams, words
from ...transforms.plan import ngram_lengths

CALIBRATION_ROWS = 20_000


@dataclass(frozen=True)
class Suspect:
    file: str
    line: int
    label: str
    suggested: str
    doubt: float
    """From 0 to 1: how far the other rows favour `suggested` over `label`."""
    text: str


def audit(examples: Path, top: int) -> list[Suspect]:
    """The same n-gram model judges for every classifier: it is quick, and too simple to learn the mistakes by heart."""
    profile = DataProfile.read(str(examples))
    files = [
        str(file) for split in ("train", "validation") for file in sorted(examples.glob(f"Split-{split}/*.parquet"))
    ]
    task = Task.of(profile.labels["validation"] | profile.labels["train"], profile.multi_label, ClassifierSettings())
    bags = ngram_lengths(TextSettings(), profile.mean_length)
    with tempfile.TemporaryDirectory() as scratch:
        featured = _write_features(files, bags, Path(scratch))
        rows = Rows(lambda columns: row_groups(featured, columns), task.labels)
        workshop = Workshop(task, Lexicon("word", 0), list(bags), mirrored_strategy(), 0, Path(scratch))
        digests = np.concatenate([read_table(file, ["digest"])["digest"].to_numpy() for file in files])
        logits, truth = out_of_fold_logits(workshop, rows, digests), rows.truth().toarray() > 0

    blend = Blend.fit(logits[None, :CALIBRATION_ROWS], truth[:CALIBRATION_ROWS], task.multi_label)
    scores = blend.scores(logits[None].astype(float))
    given, other = np.where(truth, scores, 1).min(1), np.where(truth, 0, scores)
    doubt = other.max(1) / (other.max(1) + given + 1e-300)
    ranked = np.argsort(-doubt, kind="stable")[:top]

    found: dict[int, dict[str, Any]] = {}
    start = 0
    for piece in row_groups(files, ["file", "line", "labels", "text"]):
        own = ranked[(ranked >= start) & (ranked < start + len(piece))]
        found.update(zip(own, piece.take(own - start).to_pylist(), strict=True))
        start += len(piece)
    return [
        Suspect(
            row["file"],
            row["line"],
            ", ".join(row["labels"]),
            task.labels[other[at].argmax()],
            float(doubt[at]),
            row["text"],
        )
        for at, row in ((at, found[at]) for at in ranked)
    ]


def _write_features(files: list[str], bags: dict[str, int], folder: Path) -> list[str]:
    written: list[str] = []
    for batch in (batch for file in files for batch in text_batches(read_table(file))):
        tidy = words.tidy_text(tf.constant(batch["text"].to_pylist(), tf.string), lowercase=True)
        columns = {"labels": batch["labels"], "weight": np.ones(len(batch), np.float32)}
        for name, ids in ngrams.bags(tidy, words.split_tidy_text(tidy), bags).items():
            columns[name] = pa.ListArray.from_arrays(ids.row_splits.numpy(), ids.values.numpy().astype(np.int32))
        written.append(str(folder / f"{len(written)}.parquet"))
        pq.write_table(pa.table(columns), written[-1], use_dictionary=False)
    return written
