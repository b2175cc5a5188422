"""A classifier's answers as an Arrow table that names its labels, so that any two models can be compared."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.outcomes import Outcomes, label_matrix
from ...serving.classifier import Answers, Classifier


def answer_table(classifier: Classifier, texts: Sequence[str]) -> pa.Table:
    """Classify texts, and give the table of `tabulate_answers`."""
    return tabulate_answers(classifier.answer(texts), classifier.labels)


def tabulate_answers(answers: Answers, labels: Sequence[str]) -> pa.Table:
    """A row for each text: its `chosen` labels, the `top` one, its `confidence`, and whether it is `accepted`.

    `confidence` is NaN where any score is not finite.
    """
    names = pa.array(labels, pa.string())
    return pa.table(
        {
            "chosen": answers.chosen_labels(names),
            "top": names.take(answers.scores.argmax(1)),
            "confidence": np.where(np.isfinite(answers.scores).all(1), answers.scores.max(1), np.nan),
            "accepted": answers.accepted,
        }
    )


def rename_answers(answers: pa.Table, rename: Callable[[str], str]) -> pa.Table:
    """The same answers with each label renamed."""

    def renamed(names: pa.Array) -> pa.Array:
        encoded = names.dictionary_encode()
        return pa.array(map(rename, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)

    chosen, top = answers["chosen"].combine_chunks(), answers["top"].combine_chunks()
    columns = {"chosen": pa.ListArray.from_arrays(chosen.offsets, renamed(chosen.values)), "top": renamed(top)}
    return pa.table(columns | {name: answers[name] for name in ("confidence", "accepted")})


def all_labels(truth: pa.ChunkedArray, *known: Sequence[str]) -> list[str]:
    """The labels of these rows together with the `known` ones, sorted."""
    return sorted({*pc.unique(pc.list_flatten(truth)).to_pylist()}.union(*known))


def outcomes_of(
    truth: pa.ChunkedArray, answers: pa.Table, labels: Sequence[str], counts: np.ndarray | None = None
) -> Outcomes:
    """Set answers beside each row's list of true labels. `labels` must include every answer."""
    top = pc.index_in(answers["top"], pa.array(labels, pa.string())).to_numpy()
    chosen = label_matrix(answers["chosen"], labels).sign()  # two chosen labels may have been merged into one
    return Outcomes(
        labels,
        label_matrix(truth, labels),
        chosen,
        top,
        answers["confidence"].to_numpy(),
        answers["accepted"].to_numpy(),
        counts,
    )
