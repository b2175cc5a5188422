"""What a search has found. It travels with the model, so that later runs can use it without searching again."""

from typing import Any

from .section import Section
from .sections.classifier import ClassifierSettings
from .sections.search import SearchSettings

OUTGROWN_AT = 2
"""With so many times the rows, other settings may be best."""


class Winner(Section):
    """The best settings, and the search that they answer."""

    changes: dict[str, Any]
    """To the `classifier` section. Empty if nothing beat the settings as they were."""
    start: ClassifierSettings
    """That section before the changes, with every model's own keys."""
    search: SearchSettings
    has_vectors: bool
    rows: int
    """For training, at the time."""

    def applied_to(self, classifier: ClassifierSettings) -> ClassifierSettings:
        return ClassifierSettings.model_validate(classifier.model_dump() | self.changes)

    def is_outgrown_by(self, rows: int) -> bool:
        return rows >= OUTGROWN_AT * self.rows
