"""A classifier's answers as an Arrow table that names its labels, so that any two models can be compared."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.outcomes import Outcomes, label_matrix
from ...serving.classifier import Classifier


def answer_table(classifier: Classifier, texts: Sequence[str]) -> pa.Table:
    """`confidence` is NaN where any score is not finite."""
    answers, names = classifier.answer(texts), pa.array(classifier.labels, pa.string())
    offsets = np.append(0, answers.chosen.sum(1).cumsum())
    return pa.table(
        {
            "chosen": pa.ListArray.from_arrays(offsets, names.take(answers.chosen.nonzero()[1])),
            "top": names.take(answers.scores.argmax(1)),
            "confidence": np.where(np.isfinite(answers.scores).all(1), answers.scores.max(1), np.nan),
            "accepted": answers.accepted,
        }
    )


def all_labels(truth: pa.ChunkedArray, *known: Sequence[str]) -> list[str]:
    return sorted({*pc.unique(pc.list_flatten(truth)).to_pylist()}.union(*known))


def outcomes_of(truth: pa.ChunkedArray, answers: pa.Table, labels: Sequence[str]) -> Outcomes:
    top = pc.index_in(answers["top"], pa.array(labels, pa.string())).to_numpy()
    matrices = label_matrix(truth, labels), label_matrix(answers["chosen"], labels)
    return Outcomes(labels, *matrices, top, answers["confidence"].to_numpy(), answers["accepted"].to_numpy())
