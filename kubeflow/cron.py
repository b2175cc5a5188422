"""Kubeflow's cron lines start with seconds. It accepts five fields too, but then `0 3 * * *` fires every hour."""

import calendar
import re

from ..config.errors import InputError

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
FIELDS: list[tuple[str, int, int, list[str]]] = [
    ("minute", 0, 59, []),
    ("hour", 0, 23, []),
    ("day", 1, 31, []),
    ("month", 1, 12, MONTHS),
    ("weekday", 0, 7, DAYS),
]
SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
ITEM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[1-9]\d*))?", re.ASCII)
ADVICE = 'Write five fields, minute hour day month weekday, in quotes: "0 3 * * *" is 03:00 every day.'


def to_kubeflow(line: str) -> str:
    fields = SHORTHANDS.get(line.strip(), line).lower().split()
    if len(fields) != 5:
        raise InputError(f"--cron {line!r} has {len(fields)} fields. {ADVICE}")
    _, _, days, months, weekdays = (_values(text, *kind) for text, kind in zip(fields, FIELDS, strict=True))
    if fields[4] == "*" and min(days) > max(calendar.monthrange(2000, month)[1] for month in months):
        raise InputError(f"--cron {line!r} would never fire, as no such month has that day.")
    if 7 in weekdays and "*" not in fields[4]:  # Kubeflow knows Sunday only as 0
        fields[4] = ",".join(map(str, sorted({day % 7 for day in weekdays})))
    return " ".join(["0", *fields])


def from_kubeflow(line: str) -> str:
    return line.removeprefix("0 ") if len(line.split()) == 6 else line


def _values(text: str, field: str, low: int, high: int, names: list[str]) -> set[int]:
    wrong = InputError(f"--cron has {text!r} for the {field}, which runs from {low} to {high}. {ADVICE}")

    def number(word: str) -> int:
        value = names.index(word) + low if word in names else int(word) if word.isdecimal() else -1
        if not low <= value <= high:
            raise wrong
        return value

    values: set[int] = set()
    for item in text.split(","):
        if not (found := ITEM.fullmatch(item)):
            raise wrong
        first = number(found["first"]) if found["first"] else low
        last = number(found["last"]) if found["last"] else high if found["step"] or not found["first"] else first
        if last < first:
            raise wrong
        values.update(range(first, last + 1, int(found["step"] or 1)))
    return values
