"""Settings for the release gate."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from ..section import Section

Metric = Literal["accuracy", "macro_f1", "micro_f1"]


class Floor(Section):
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
    """A fall that the test rows must rule out with 95% confidence. It is never less than twice `tolerance`."""
    min_recall_share: float = Field(0.5, ge=0, le=1)
    """The share of the served version's recall that each class must keep."""
    min_data_share: float = Field(0.7, ge=0, le=1)
    """The share of the served version's rows that the data must still have."""
    min_test_rows: PositiveInt = 30
    """The fewest test rows, new to both models, on which to compare them."""
    floors: list[Floor] = Field(default_factory=list)
    """Scores that a candidate must reach, overall or on a slice."""

    @property
    def columns(self) -> list[str]:
        return sorted({floor.column for floor in self.floors if floor.column})
