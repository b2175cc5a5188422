"""Converts the usual cron lines to Kubeflow's, which start with a field for seconds.

Kubeflow accepts five fields too, but still reads the first as seconds, so `0 3 * * *` would fire every hour.
"""

import calendar
import re
from typing import NamedTuple

from ..config.errors import InputError

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]


class CronField(NamedTuple):
    """One of the five fields of a schedule, and the values that it allows."""

    name: str
    low: int
    high: int
    value_names: list[str]
    """Words that may stand for its values, from `low` up."""


FIELDS = [
    CronField("minute", 0, 59, []),
    CronField("hour", 0, 23, []),
    CronField("day", 1, 31, []),
    CronField("month", 1, 12, MONTHS),
    CronField("weekday", 0, 7, DAYS),
]
LEAP_YEAR = 2000
SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
ITEM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[1-9]\d*))?", re.ASCII)
"""One item of a field's list: `*`, `5` or `1-5`, with an optional `/step`."""
ADVICE = 'Write five fields, minute hour day month weekday, in quotes: "0 3 * * *" is 03:00 every day.'


def to_kubeflow(line: str) -> str:
    """Check a usual cron line, and give it in Kubeflow's six fields."""
    texts = SHORTHANDS.get(line.strip(), line).lower().split()
    if len(texts) != len(FIELDS):
        raise InputError(f"--cron {line!r} has {len(texts)} fields. {ADVICE}")
    _, _, days, months, weekdays = (_values(text, field) for text, field in zip(texts, FIELDS, strict=True))
    *other_texts, weekday_text = texts
    longest_month = max(calendar.monthrange(LEAP_YEAR, month)[1] for month in months)
    if weekday_text == "*" and min(days) > longest_month:
        raise InputError(f"--cron {line!r} would never fire, as no such month has that day.")
    if 7 in weekdays and "*" not in weekday_text:  # Kubeflow knows Sunday only as 0
        weekday_text = ",".join(map(str, sorted({day % 7 for day in weekdays})))
    return " ".join(["0", *other_texts, weekday_text])


def from_kubeflow(line: str) -> str:
    """The usual five fields of a line from `to_kubeflow`."""
    return line.removeprefix("0 ") if len(line.split()) == 6 else line


def _values(text: str, field: CronField) -> set[int]:
    """The values at which one field fires, such as {1, 2, 3, 30} for `1-3,30`."""
    wrong = InputError(
        f"--cron has {text!r} for the {field.name}, which runs from {field.low} to {field.high}. {ADVICE}"
    )

    def number(word: str) -> int:
        if word in field.value_names:
            return field.low + field.value_names.index(word)
        if word.isdecimal() and field.low <= int(word) <= field.high:
            return int(word)
        raise wrong

    values: set[int] = set()
    for item in text.split(","):
        if not (found := ITEM.fullmatch(item)):
            raise wrong
        first = number(found["first"]) if found["first"] else field.low
        if found["last"]:
            last = number(found["last"])
        elif found["step"] or not found["first"]:  # `*` and `5/15` go on to the field's end
            last = field.high
        else:
            last = first
        if last < first:
            raise wrong
        values.update(range(first, last + 1, int(found["step"] or 1)))
    return values
