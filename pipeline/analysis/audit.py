"""Finds the rows most likely to be mislabelled, in every split: a wrong test label misleads the gate every night."""

import tempfile
from collections import Counter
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
from ...formats.splitting import SPLITS
from ...models.classifiers.builder import NetworkBuilder
from ...models.classifiers.selection.blend import Blend
from ...models.classifiers.selection.out_of_fold import out_of_fold_logits
from ...models.classifiers.task import Task
from ...models.classifiers.training.rows import LabelledRows
from ...models.classifiers.training.trainer import NetworkTrainer
from ...models.devices import mirrored_strategy
from ...transforms.feature_graph import with_features
from ...transforms.ngrams import longest_ngrams, ngram_features
from ...transforms.text_batch import TextBatch

CALIBRATION_ROWS = 20_000
MANY_ROWS, EPOCHS_ON_MANY_ROWS = 2000, 4


@dataclass(frozen=True)
class Suspect:
    """A row whose label may be wrong."""

    file: str
    line: int
    label: str
    suggested: str
    doubt: float
    """From 0 to 1: how far the other rows favour `suggested` over `label`."""
    text: str
    split: str


def audit(examples: Path, top: int) -> list[Suspect]:
    """The most doubtful rows of an Examples artifact, worst first.

    An n-gram model judges, whatever the served one is: it is quick, and too simple to learn the mistakes by heart.
    """
    profile = DataProfile.read(str(examples))
    split_of_file = {str(file): split for split in SPLITS for file in sorted(examples.glob(f"Split-{split}/*.parquet"))}
    counts = sum((Counter(profile.labels[split]) for split in SPLITS), Counter[str]())
    task = Task.of(counts, profile.multi_label, ClassifierSettings())
    scores, truth = _out_of_fold_scores(list(split_of_file), task, profile.median_length)

    weakest_given = np.where(truth, scores, 1).min(axis=1)
    other_scores = np.where(truth, 0, scores)
    strongest_other = other_scores.max(axis=1)
    doubts = strongest_other / (strongest_other + weakest_given + 1e-300)
    ranked = np.argsort(-doubts, kind="stable")[:top]
    return [
        Suspect(
            file=row["file"],
            line=row["line"],
            label=", ".join(row["labels"]),
            suggested=task.labels[other_scores[place].argmax()],
            doubt=float(doubts[place]),
            text=row["text"],
            split=row["split"],
        )
        for place, row in zip(ranked, _rows_at(ranked, split_of_file), strict=True)
    ]


def _out_of_fold_scores(files: list[str], task: Task, median_characters: float) -> tuple[np.ndarray, np.ndarray]:
    """Calibrated scores from models that have not seen the row, and the given labels. Both are [rows, labels]."""
    longest = longest_ngrams(TextSettings(), median_characters)
    digests = np.concatenate([read_table(file, ["digest"])["digest"].to_numpy() for file in files])
    settings = ClassifierSettings(model="ngram", epochs=EPOCHS_ON_MANY_ROWS if len(digests) > MANY_ROWS else None)
    with tempfile.TemporaryDirectory() as scratch:
        feature_files = _write_ngrams(files, longest, Path(scratch))
        rows = LabelledRows(lambda columns: row_groups(feature_files, columns), task.labels)
        trainer = NetworkTrainer(NetworkBuilder(task, None, list(longest), seed=0), mirrored_strategy(), Path(scratch))
        logits = out_of_fold_logits(trainer, settings, rows, digests)[None]  # [1 network, rows, labels]
        truth = rows.truth().toarray() > 0
    blend = Blend.fit(logits[:, :CALIBRATION_ROWS], truth[:CALIBRATION_ROWS], task.multi_label)
    return blend.scores(logits.astype(float)), truth


def _write_ngrams(files: list[str], longest: dict[str, int], folder: Path) -> list[str]:
    """Store the rows with their n-grams, as the Transform would for an n-gram model, and all with the same weight."""

    def ngrams_of(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
        return ngram_features(TextBatch(texts, lowercase=True), longest)

    written: list[str] = []
    for file in files:
        for batch in text_batches(read_table(file, ["text", "labels"])):
            rows = with_features(batch, ngrams_of).append_column("weight", pa.array(np.ones(len(batch), np.float32)))
            written.append(str(folder / f"{len(written)}.parquet"))
            pq.write_table(pa.table(rows), written[-1], use_dictionary=False)
    return written


def _rows_at(places: np.ndarray, split_of_file: dict[str, str]) -> list[dict[str, Any]]:
    """The rows at these places in the files, with their split."""
    found: dict[int, dict[str, Any]] = {}
    start = 0
    for file, split in split_of_file.items():
        for piece in row_groups([file], ["file", "line", "labels", "text"]):
            here = places[(places >= start) & (places < start + len(piece))]
            for place, row in zip(here, piece.take(here - start).to_pylist(), strict=True):
                found[place] = row | {"split": split}
            start += len(piece)
    return [found[place] for place in places]
