"""The gate's decision on one candidate."""

from typing import Any

from pydantic import BaseModel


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
