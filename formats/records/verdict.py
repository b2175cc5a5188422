"""The gate's decision on one candidate."""

from typing import Any

from pydantic import BaseModel

from ...config.messages import listing

SHARES = ("accuracy", "macro_f1", "micro_f1", "calibration_error", "coverage", "accepted_precision")
METRIC_NAMES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
ENDINGS = {
    "published": "Fit to serve. Published version {}.",
    "forced": "Published version {} by force, although the gate refused it:",
    "unchanged": "Nothing to publish: version {} is this same model.",
    "held": "Not published: a rollback holds version {}.",
    "judged": "Not published, as --no-push asked.",
    "refused": "Refused by the gate:",
}
"""Each outcome of a run in words, given the version that is then served."""


def metric_title(name: str) -> str:
    """A metric's name as people write it, such as `macro-F1`."""
    return name.replace("_f1", "-F1").replace("_", " ")


def describe_metric(name: str, value: float) -> tuple[str, str]:
    """A metric's name and value as people read them."""
    if name in SHARES:
        shown = f"{value:.1%}"
    elif abs(value) >= 100 or value % 1 == 0:
        shown = f"{value:,.0f}"
    else:
        shown = f"{value:.3f}"
    return metric_title(name), shown


class Score(BaseModel):
    """A classifier's main score."""

    metric: str
    value: float
    interval: tuple[float, float]
    """At 95%."""
    rows: int
    """The test rows behind it, with the copies of a text counted once."""

    def __str__(self) -> str:
        low, high = self.interval
        name, shown = describe_metric(self.metric, self.value)
        return f"{name} {shown} (95% interval {low:.1%} to {high:.1%})"


class Comparison(BaseModel):
    """One score of the served version and of the candidate."""

    metric: str
    served: float
    candidate: float
    interval: tuple[float, float]
    """Of `candidate - served`, at 95%."""
    rows: int
    which_rows: str
    """Words that follow their number, such as "test rows new to both"."""

    def __str__(self) -> str:
        change, low, high = (round(100 * share, 1) + 0 for share in (self.candidate - self.served, *self.interval))
        return (
            f"{METRIC_NAMES[self.metric]} went from {self.served:.1%} to {self.candidate:.1%} "
            f"({change:+.1f} points; 95% interval {low:+.1f} to {high:+.1f}) on {self.rows:,} {self.which_rows}"
        )


class DataChanges(BaseModel):
    """What changed in the data since the served version. The copies of a text count as one row."""

    new: int
    gone: int
    relabelled: int | None
    """None if the served version kept no labels. The other counts are then estimates."""
    new_labels: list[str]
    lost_labels: list[str]
    renamed_labels: dict[str, str]

    def __str__(self) -> str:
        rows = f"{self.new:,} {'row' if self.new == 1 else 'rows'} new, {self.gone:,} gone"
        parts = [f"about {rows}" if self.relabelled is None else f"{rows}, {self.relabelled:,} relabelled"]
        labels = {
            "new labels": list(map(repr, self.new_labels)),
            "labels gone": list(map(repr, self.lost_labels)),
            "renamed": [f"{old!r} to {new!r}" for old, new in self.renamed_labels.items()],
        }
        return "; ".join(parts + [f"{what}: {listing(names)}" for what, names in labels.items() if names])


class DataSummary(BaseModel):
    """A version's data in a few figures, against which later data is checked for drift."""

    rows: int
    label_shares: dict[str, float]
    """Of the training rows."""
    median_length: float
    """In characters."""
    unknown_rate: float
    """The share of the test texts' words that the version's vocabulary lacks."""


class Memory(BaseModel):
    """What the gate wants back when a candidate has become the served version."""

    data: DataSummary | None = None
    shortfalls: dict[str, float] = {}
    """By metric, how far this version is below the best one before it."""
    shortfall_errors: dict[str, float] = {}
    """The standard error of each shortfall."""
    tolerance: float = 0
    """The `gate.tolerance` under which they were accepted."""
    recipe: dict[str, Any] | None = None
    """What shaped the model and is not in its manifest. None if it was not recorded."""


class Verdict(BaseModel):
    """Whether a candidate may be served, and what the gate found on the way."""

    reasons: list[str] = []
    """Why the candidate is refused, a sentence each. Empty when it is fit to serve."""
    broken: bool = False
    """The export itself is at fault, so that not even --force publishes it."""
    metrics: dict[str, float] = {}
    score: Score | None = None
    validation: dict[str, float] = {}
    """The main metric on the validation rows. It decides nothing, and is here to outlast the model's files."""
    served_version: int | None = None
    """The version that the candidate was compared with."""
    served_metrics: dict[str, float] = {}
    comparisons: list[Comparison] = []
    """On the new test rows, then on the served version's if those differ."""
    changes: DataChanges | None = None
    drift: list[str] = []
    notes: list[str] = []
    """All that the gate found besides its reasons, in sentences: the changes, comparisons and drift among them."""
    memory: Memory = Memory()
