"""The gate's decision on one candidate."""

from typing import Any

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
    shown = (
        f"{value:.1%}" if name in SHARES else f"{value:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:.3f}"
    )
    return name.replace("_f1", "-F1").replace("_", " "), shown


class Verdict(BaseModel):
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
    memory: dict[str, Any] = {}
    """What the gate wants back when this candidate is the served version."""
