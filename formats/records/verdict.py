"""The gate's decision on one candidate."""

from pydantic import BaseModel

SHARES = ("accuracy", "macro_f1", "micro_f1", "calibration_error", "coverage", "accepted_precision")
ENDINGS = {
    "published": "Fit to serve. Published version {}.",
    "forced": "Published version {} by force, although the gate refused it:",
    "unchanged": "Nothing to publish: version {} is this same model.",
    "held": "Not published: a rollback holds version {}.",
    "judged": "Not published, as --no-push asked.",
    "refused": "Refused by the gate:",
}
"""Each outcome of a run in words, given the version that is then served."""


def describe_metric(name: str, value: float) -> tuple[str, str]:
    """A metric's name and value as people read them."""
    if name in SHARES:
        shown = f"{value:.1%}"
    elif abs(value) >= 100 or value % 1 == 0:
        shown = f"{value:,.0f}"
    else:
        shown = f"{value:.3f}"
    return name.replace("_f1", "-F1").replace("_", " "), shown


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


class Verdict(BaseModel):
    """Whether a candidate may be served, and what the gate found on the way."""

    reasons: list[str] = []
    """Why the candidate is refused, a sentence each. Empty when it is fit to serve."""
    broken: bool = False
    """The export itself is at fault, so that not even --force publishes it."""
    metrics: dict[str, float] = {}
    served_version: int | None = None
    """The version that the candidate was compared with."""
    served_metrics: dict[str, float] = {}
    notes: list[str] = []
    """Findings that decide nothing, such as drift."""
    memory: Memory = Memory()
