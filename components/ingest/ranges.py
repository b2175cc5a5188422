"""Loading one range of the spilled rows, as the surveying and writing passes must both see it."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formats.findings import Findings, Reason, skip_rows
from ...formats.splitting import TEST, TRAIN, VALIDATION, hash_places
from .classes import Classes
from .plan import RangeJob
from .spill import LABEL_JOINER, NO_GROUP


def load_range(job: RangeJob, findings: Findings, *, texts: bool) -> pa.Table:
    """A range's usable rows, each with its classes, `unit` and `place`. Skipped rows are recorded in `findings`.

    All the rows of a family are in one range.
    """
    plan, rows = job.plan, job.rows.read(texts=texts)
    rows = with_column(rows, "family", rows[plan.key])
    rows = _name_classes(rows, plan.classes, findings)
    for given, reason in ((TEST, Reason.IN_TEST), (VALIDATION, Reason.IN_VALIDATION)):
        if given in plan.rows:
            origins = rows["origin"].to_numpy()
            latest_origins = reduce_by_key(np.maximum, origins, rows["family"])
            rows = skip_rows(rows, (origins < given) & (latest_origins == given), reason, findings)
    groups = rows["group"].to_numpy()
    units = np.where(groups == NO_GROUP, rows["family"].to_numpy(), groups)
    places = rows["time"].to_numpy() if plan.request.settings.time_column else hash_places(units)
    return rows.drop_columns(["group", "time"]).append_column("unit", [units]).append_column("place", [places])


def reduce_by_key(reduction: np.ufunc, values: np.ndarray, keys: pa.ChunkedArray) -> np.ndarray:
    """For each row, the `np.minimum` or `np.maximum` of the values [rows] of all the rows that share its key."""
    _, first_rows, key_numbers = np.unique(keys.to_numpy(), return_index=True, return_inverse=True)
    reduced = values[first_rows]
    reduction.at(reduced, key_numbers, values)
    return reduced[key_numbers]


def with_column(rows: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, values)


def _name_classes(rows: pa.Table, classes: Classes, findings: Findings) -> pa.Table:
    """Replace labels by the names of their classes, and skip the rows whose labels the model cannot take."""
    rows, label_counts = _edit_labels(rows, classes.names.of_row)
    rows = skip_rows(rows, label_counts == 0, Reason.RETIRED_LABEL, findings)
    label_counts = label_counts[label_counts > 0]
    if classes.strays:
        # Given validation and test rows keep a stray label, like any other that the model lacks.
        is_training = rows["origin"].to_numpy() == TRAIN
        edited, counts = _edit_labels(rows, lambda names: [name for name in names if name not in classes.strays])
        rows = with_column(rows, "labels", pc.if_else(is_training, edited["labels"], rows["labels"]))
        label_counts = np.where(is_training, counts, label_counts)
        rows = skip_rows(rows, label_counts == 0, Reason.STRAY_LABEL, findings)
        label_counts = label_counts[label_counts > 0]
    return rows if classes.multi_label else skip_rows(rows, label_counts > 1, Reason.SEVERAL_LABELS, findings)


def _edit_labels(rows: pa.Table, edit: Callable[[list[str]], list[str]]) -> tuple[pa.Table, np.ndarray]:
    """Apply `edit` to each row's labels, and count the labels [rows] that result."""
    cells = rows["labels"].combine_chunks().dictionary_encode()  # few cells differ, so each is edited only once
    edited = [sorted(edit(cell.split(LABEL_JOINER))) for cell in cells.dictionary.tolist()]
    joined = pa.array(map(LABEL_JOINER.join, edited), pa.string()).take(cells.indices)
    return with_column(rows, "labels", joined), np.array(list(map(len, edited)), int)[cells.indices.to_numpy()]
