"""The classifier that is up for release, with its data and its answers to the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...formats.records.manifest import ClassifierManifest
from ...models.outcomes import Outcomes
from .counting import count_alike
from .labelled_data import Answered, FileAnswers, LabelledData
from .scoring import Scorer

SAMPLE_ROWS, SAMPLE_CHARACTERS = 20_000, 500_000


class SlicedOutcomes(NamedTuple):
    outcomes: Outcomes
    lengths: np.ndarray
    """[rows]: each text's length, rounded down to one of the borders that were asked for, or to 0."""
    cells: np.ndarray | None
    """[rows]: the values in the column that was asked for."""


@dataclass
class Candidate:
    export: Path
    data: LabelledData
    scorer: Scorer
    recipe: Mapping[str, Any] = field(default_factory=dict)
    """What shaped the model and is not in its manifest, such as the name of its word vectors."""

    @cached_property
    def manifest(self) -> ClassifierManifest:
        return ClassifierManifest.read(self.export)

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics that the gate goes by, the main one first."""
        usual = ["micro_f1" if self.manifest.multi_label else "accuracy", "macro_f1"]
        return list(dict.fromkeys([self.manifest.settings.classifier.metric or usual[0], *usual]))

    @cached_property
    def labels(self) -> list[str]:
        """The model's, and those of the test rows."""
        return sorted({*self.manifest.labels, *self.data.profile.labels["test"]})

    @cached_property
    def answers(self) -> FileAnswers:
        return self.scorer.answer_files(self.export, self.data.test_files)

    @cached_property
    def outcomes(self) -> Outcomes:
        """On all the test rows."""
        return count_alike(self.data.read_test([], self.answers), self.labels).outcomes[0]

    def sliced(self, length_borders: Sequence[int] = (), column: str | None = None) -> SlicedOutcomes:
        """The outcomes on all the test rows, with their cells in one of the data's own columns, and rough lengths."""
        borders, keys = np.unique([0, *length_borders]), ["length", *([f"column:{column}"] if column else [])]

        def with_rough_lengths(batch: Answered) -> Answered:
            lengths = borders[borders.searchsorted(batch.rows["length"].to_numpy(), "right") - 1]
            return Answered(batch.rows.drop_columns(["length"]).append_column("length", [lengths]), batch.answers)

        counted = count_alike(map(with_rough_lengths, self.data.read_test(keys, self.answers)), self.labels, keys)
        cells = counted.keys[keys[-1]].to_numpy() if column else None
        return SlicedOutcomes(counted.outcomes[0], counted.keys["length"].to_numpy(), cells)

    @cached_property
    def test_sample(self) -> Answered:
        """The first test rows, with their ledger's columns. They are in the order of their hashes, so a fair sample."""
        first = next(self.data.read_test(["trained", "row"], self.answers))
        return first.take(np.arange(min(len(first.rows), SAMPLE_ROWS)))

    def sample_texts(self, rows: pa.Table) -> list[str]:
        """The texts of the first few of these rows, on which to count unknown words."""
        return self.data.texts(rows["row"][: self.data.sample_size(SAMPLE_ROWS, SAMPLE_CHARACTERS)].to_numpy())
