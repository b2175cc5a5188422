"""Settings for the release gate."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from ..section import Section

Metric = Literal["accuracy", "macro_f1", "micro_f1"]


class Floor(Section):
    """A score that a candidate must reach, on all the test rows or on a slice of them."""

    at_least: float = Field(ge=0, le=1)
    """The lowest score to accept."""
    metric: Metric | Literal["precision", "recall", "f1"] = "accuracy"
    """`precision`, `recall` and `f1` are those of the class that `label` names."""
    label: str | None = None
    """Judge this class alone."""
    min_length: NonNegativeInt | None = None
    """Judge only texts of at least this many characters."""
    max_length: NonNegativeInt | None = None
    """Judge only texts of at most this many characters."""
    column: str | None = None
    """Judge the rows of each value of this column of the data."""
    value: str | None = None
    """Judge only the rows where `column` has this value."""

    @model_validator(mode="after")
    def _check_slice(self) -> Self:
        if self.metric in ("precision", "recall", "f1") and self.label is None:
            raise ValueError(f"{self.metric} belongs to one class; name it with `label`")
        if self.value is not None and self.column is None:
            raise ValueError("`value` needs the `column` that holds it")
        return self


class GateSettings(Section):
    tolerance: float = Field(0.0125, ge=0, le=1)
    """How far a score may fall below the served version's, counting the falls of earlier releases since the best."""
    worst_drop: float = Field(0.03, ge=0, le=1)
    """After a risky change, a fall that the 95% interval must rule out. It is never less than twice `tolerance`."""
    min_recall_share: float = Field(0.5, ge=0, le=1)
    """The share of the served version's recall that each class must keep."""
    min_data_share: float = Field(0.7, ge=0, le=1)
    """The share of the served version's distinct texts that the data, and each class, must still have."""
    max_relabelled: float = Field(0.05, ge=0, le=1)
    """The share of the served version's texts that may get other labels, unless those look like corrections."""
    min_agreement: float = Field(0.5, ge=0, le=1)
    """How well the served version must agree with the labels of new rows: 1 is as well as its record predicts, and
    near 0 is chance. 0 turns the check off."""
    min_coverage_share: float = Field(0.7, ge=0, le=1)
    """With `classifier.target_precision`, the share of the served version's coverage that a candidate must keep."""
    min_test_rows: PositiveInt = 30
    """The fewest test rows, new to both models, on which to compare them after a risky change."""
    floors: list[Floor] = Field(default_factory=list)
    """Scores that a candidate must reach, overall or on a slice."""

    @property
    def columns(self) -> list[str]:
        """The columns of the data that the floors need."""
        return sorted({floor.column for floor in self.floors if floor.column})
