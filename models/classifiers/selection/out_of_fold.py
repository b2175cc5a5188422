"""Logits for labelled rows from models that have not seen them."""

import numpy as np

from ....config.sections.classifier import ClassifierSettings
from ..prediction import RowPredictor
from ..training.rows import LabelledRows
from ..training.trainer import NetworkTrainer, Order

FOLDS = 5


def fold_numbers(hashes: np.ndarray) -> np.ndarray:
    """Each row's fold [rows]. It goes through a prime, as a hash's low bits have chosen the row's split."""
    return hashes % 1009 % FOLDS


def out_of_fold_logits(
    trainer: NetworkTrainer, settings: ClassifierSettings, rows: LabelledRows, digests: np.ndarray
) -> np.ndarray:
    """Cross-validate a model, and give [rows, labels]. Rows that share a digest share a fold."""
    folds = fold_numbers(digests)
    logits = np.zeros((len(digests), len(rows.labels)), np.float32)
    masks = [folds == fold for fold in np.unique(folds)]
    orders = [Order(f"fold-{place}", settings, rows.where(~held_out)) for place, held_out in enumerate(masks)]
    for held_out, saved in zip(masks, trainer.train_all(orders), strict=True):
        predictor = RowPredictor(trainer.builder.load(saved), trainer.builder.task)
        logits[held_out] = predictor.logits(rows.where(held_out))
    return logits
