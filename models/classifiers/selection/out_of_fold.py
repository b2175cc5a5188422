"""Scores for training rows from models that have not seen them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ....config.sections.classifier import ClassifierSettings
from ..training.rows import Rows
from ..training.trainer import Workshop

FOLDS = 5


def out_of_fold_logits(workshop: Workshop, rows: Rows, digests: np.ndarray) -> np.ndarray:
    """[rows, labels], from n-gram models. Copies of a text share a digest, and so a fold."""
    fold_of = digests % 1009 % FOLDS
    logits = np.zeros((len(digests), len(rows.labels)), np.float32)
    settings = ClassifierSettings(model="ngram", epochs=4 if len(digests) > 2000 else None)
    for fold in np.unique(fold_of):
        member = workshop.train(f"fold-{fold}", settings, _subset(rows, fold_of != fold), None)
        logits[fold_of == fold] = member.steps.predict(_subset(rows, fold_of == fold))
    return logits


def _subset(rows: Rows, wanted: np.ndarray) -> Rows:
    def read(columns: list[str]) -> Iterator[pa.Table]:
        start = 0
        for piece in rows.read(columns):
            yield piece.filter(wanted[start : start + len(piece)])
            start += len(piece)

    return replace(rows, read=read)
