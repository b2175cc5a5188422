"""The rows that judge a search's trials: the validation rows and, if they are few, parts of the training rows too."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..encoder_data import EncoderData
from ..selection.out_of_fold import fold_numbers
from ..training.rows import LabelledRows

FEW_VALIDATION_ROWS = 2000
ENOUGH_ROWS = 4000
"""Cross-validation adds folds until so many rows judge a trial."""
MOST_ROWS, MOST_LOGITS = 10_000, 1_000_000
"""More would make it slow to fit the many blends."""
FAMILY = "family"
"""The column with the hash that a text shares with its near-copies."""


@dataclass(frozen=True)
class Split:
    train: LabelledRows
    held_out: LabelledRows


@dataclass(frozen=True)
class Fold:
    """One way to hold rows out."""

    features: Split
    encodings: Split | None
    """The same held-out rows, for a frozen encoder's head."""
    truth: np.ndarray
    """bool [held-out rows, labels]."""

    @classmethod
    def of(cls, features: Split, encodings: Split | None) -> Self:
        return cls(features, encodings, features.held_out.truth().toarray() > 0)


def make_folds(
    rows: LabelledRows, validation: LabelledRows, encoder: EncoderData | None, cross_validates: bool
) -> list[Fold]:
    """The folds in the order in which a trial meets them. The first holds out the validation rows."""
    most_rows = min(MOST_ROWS, MOST_LOGITS // len(rows.labels))
    judged_rows, _ = (encoder.validation if encoder else validation).first(most_rows).totals()
    encodings = Split(encoder.training_rows, encoder.validation.first(judged_rows)) if encoder else None
    folds = [Fold.of(Split(rows, validation.first(judged_rows)), encodings)]
    if not cross_validates or judged_rows >= min(FEW_VALIDATION_ROWS, most_rows):
        return folds

    families = np.concatenate([pool[FAMILY].to_numpy() for pool in rows.pools([FAMILY])])
    if encoder and encoder.train.totals()[0] < len(families):  # only a sample has been encoded
        return folds
    numbers = fold_numbers(families)
    for number in np.unique(numbers):
        is_held_out = numbers == number
        if judged_rows >= min(ENOUGH_ROWS, most_rows) or is_held_out.all():
            break
        is_judged = is_held_out & (is_held_out.cumsum() <= most_rows - judged_rows)
        if encoder:
            encodings = Split(encoder.train.where(~is_held_out) + encoder.names, encoder.train.where(is_judged))
        folds.append(Fold.of(Split(rows.where(~is_held_out), rows.where(is_judged)), encodings))
        judged_rows += int(is_judged.sum())
    return folds
