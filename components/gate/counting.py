"""Reduces any number of test rows to their distinct outcomes, each with a count.

Every score and interval is then that of all the rows, but memory follows the kinds of answer and mistake.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.outcomes import Outcomes, confidence_bins
from .answers import outcomes_of
from .changes.ledger import JOINER
from .labelled_data import Answered

COPIES = "copies"


class Counted(NamedTuple):
    """Test rows, of which those that are alike have become one entry."""

    keys: pa.Table
    """The columns that were kept, with a row for each entry."""
    outcomes: list[Outcomes]
    """Of each model."""


def count_alike(batches: Iterable[Answered], labels: Sequence[str], keys: Sequence[str] = ()) -> Counted:
    """Gather the rows that agree in their labels, in the columns `keys`, and in every model's answer.

    Answers agree if their confidences are in one bin of the calibration. `labels` must include every answer.
    """
    held: list[pa.Table] = []
    for batch in batches:
        models = range(len(batch.answers))
        held.append(_gathered(_flat(batch, keys)))
        if sum(map(len, held[1:])) > len(held[0]):  # so that the work stays linear even if few rows are alike
            held = [_gathered(pa.concat_tables(held))]
    entries = _gathered(pa.concat_tables(held))
    truth, copies = pc.split_pattern(entries["labels"], JOINER), entries[COPIES].to_numpy()
    outcomes = [outcomes_of(truth, _answers_of(model, entries), labels, copies) for model in models]
    return Counted(entries.select(keys), outcomes)


def _flat(batch: Answered, keys: Sequence[str]) -> pa.Table:
    """One table of plain columns, as Arrow cannot group by lists."""
    columns = {name: batch.rows[name] for name in keys}
    columns |= {"labels": batch.rows["labels"].cast(pa.string()), COPIES: np.ones(len(batch.rows), np.int64)}
    for model, answers in enumerate(batch.answers):
        confidence = answers["confidence"].to_numpy()
        columns |= {
            f"chosen {model}": pc.binary_join(answers["chosen"], JOINER),
            f"top {model}": answers["top"],
            f"accepted {model}": answers["accepted"],
            f"bin {model}": np.where(np.isnan(confidence), -1, confidence_bins(confidence)),
            f"total confidence {model}": confidence.astype(np.float64),
        }
    return pa.table(columns)


def _gathered(rows: pa.Table) -> pa.Table:
    sums = [name for name in rows.column_names if name == COPIES or name.startswith("total ")]
    keys = [name for name in rows.column_names if name not in sums]
    gathered = rows.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in sums])
    return gathered.rename_columns({f"{name}_sum": name for name in sums})


def _answers_of(model: int, entries: pa.Table) -> pa.Table:
    return pa.table(
        {
            "chosen": pc.split_pattern(entries[f"chosen {model}"], JOINER),
            "top": entries[f"top {model}"],
            "accepted": entries[f"accepted {model}"],
            "confidence": pc.divide(entries[f"total confidence {model}"], entries[COPIES]),
        }
    )
