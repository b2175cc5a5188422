"""Loading one range of the spilled rows, as the surveying and writing passes must both see it."""

import numpy as np
import pyarrow as pa

from ...formats.splitting import TEST, TRAIN, VALIDATION, hash_places
from .classes import Classes
from .findings import Findings, Reason, skip_rows
from .plan import SplitPlan
from .spill import LABEL_JOINER, NO_GROUP, read_range


def load_range(index: int, plan: SplitPlan, findings: Findings, *, texts: bool) -> pa.Table:
    """A range's usable rows, each with its classes, `unit` and `place`. Skipped rows are recorded in `findings`.

    All the rows of a family are in one range.
    """
    key = "digest" if plan.templated else "family"
    rows = read_range(plan.spilled_files, key, index, plan.ranges, texts=texts)
    rows = with_column(rows, "family", rows[key])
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
    cells = rows["labels"].combine_chunks().dictionary_encode()  # few cells differ, so each is worked out once
    named = [sorted(classes.names.of_row(cell.split(LABEL_JOINER))) for cell in cells.dictionary.tolist()]
    without_strays = [[name for name in names if name not in classes.strays] for names in named]
    # Given validation and test rows keep a stray label, like any other that the model lacks.
    versions = named + without_strays
    row_versions = cells.indices.to_numpy() + len(named) * (rows["origin"].to_numpy() == TRAIN)
    rows = with_column(rows, "labels", pa.array(map(LABEL_JOINER.join, versions), pa.string()).take(row_versions))

    label_counts = np.array([len(names) for names in versions], int)[row_versions]
    rows = skip_rows(rows, label_counts == 0, Reason.STRAY_LABEL, findings)
    if classes.multi_label:
        return rows
    return skip_rows(rows, label_counts[label_counts > 0] > 1, Reason.SEVERAL_LABELS, findings)
