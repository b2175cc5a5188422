"""Settings for the search for better training values."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from ..section import Section, with_entries_gathered

UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}
AMOUNT = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)", re.IGNORECASE)


def _in_seconds(duration: Any) -> Any:
    """Read a text such as `90s`, `5m` or `1h30m`. A lone number is seconds."""
    if not isinstance(duration, str):
        return duration
    amounts = AMOUNT.findall(duration)
    has_unclear_part = len(amounts) > 1 and not amounts[-1][1]  # as in 1h30
    if not amounts or AMOUNT.sub("", duration).strip() or has_unclear_part:
        raise ValueError("write a time such as 90s, 5m or 1h30m")
    return sum(float(number) * UNIT_SECONDS[unit[:1].lower() or "s"] for number, unit in amounts)


class Span(Section):
    """The numbers from `low` to `high`."""

    low: float
    high: float
    log: bool = False
    """Draw evenly among their logarithms."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low > self.high:
            raise ValueError("low must not be above high")
        if self.log and self.low <= 0:
            raise ValueError("with log, low must be above 0")
        return self


Range = Span | list[Any]
"""What a search may try for one setting: a span of numbers, or a list of choices."""


def _as_range(given: Any) -> Range:
    """Decide by its shape which kind is meant, so that a mistake gets the one message that fits it."""
    if isinstance(given, Span) or (isinstance(given, dict) and {"low", "high"} <= given.keys() <= {*Span.model_fields}):
        return Span.model_validate(given)
    if isinstance(given, list | tuple) and given:
        return list(given)
    raise ValueError("give each key a list of choices, or a span such as {low: 0.1, high: 0.5, log: false}")


class SearchSettings(Section):
    """A search for better values of the `classifier` section."""

    time: Annotated[PositiveFloat, BeforeValidator(_in_seconds)] | None = None
    """How long to search, such as `90s`, `5m` or `1h`. `--search` sets it."""
    trials: PositiveInt | None = None
    """Stop after so many trials, even with time left."""
    models: list[str] = Field(default_factory=list)
    """The models to try under `auto`. By default those that it trains anyway."""
    ranges: dict[str, Annotated[Range, BeforeValidator(_as_range)]] = Field(default_factory=dict)
    """What to try in place of the models' own ranges, by `KEY` or `MODEL.KEY`: a list of choices, or a span such as
    `{low: 0.001, high: 0.1, log: true}`."""
    reuse: bool = True
    """Keep to what the served version's search found. If false, `--search` searches again, and a run without it goes
    back to the settings as they are given."""

    @model_validator(mode="before")
    @classmethod
    def _gather_ranges(cls, given: Any) -> Any:
        """Let `--set search.ranges.KEY=[a, b]` add one range."""
        return with_entries_gathered(given, "ranges")
