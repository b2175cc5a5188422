"""The classifier that is up for release, with its data and its answers to the test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...formats.records.manifest import ClassifierManifest
from ...models.outcomes import Outcomes
from .answers import all_labels, outcomes_of
from .changes.ledger import LabelledData
from .scoring import Scorer

SAMPLE_ROWS, SAMPLE_CHARACTERS = 20_000, 500_000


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
    def answers(self) -> pa.Table:
        """A row for each of `data.test`."""
        return self.scorer.answer_files(self.export, self.data.test_files).take(self.data.test_rows)

    @cached_property
    def outcomes(self) -> Outcomes:
        truth = self.data.test["labels"]
        return outcomes_of(truth, self.answers, all_labels(truth, self.manifest.labels))

    def sample_texts(self, rows: np.ndarray) -> list[str]:
        """The texts of the first few rows with these numbers, on which to count unknown words."""
        return self.data.texts(rows[: self.data.sample_size(SAMPLE_ROWS, SAMPLE_CHARACTERS)])
