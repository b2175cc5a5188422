"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """An unknown key is an error, and the docstring under a field is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def with_entries_gathered(given: Any, name: str) -> Any:
    """A section's values, with each key `NAME.ENTRY` moved into the map `name`. ENTRY may hold dots."""
    if not isinstance(given, dict):
        return given
    single = [key for key in given if str(key).startswith(f"{name}.")]
    if not single or not isinstance(whole := given.get(name, {}), dict):
        return given
    entries = whole | {key.removeprefix(f"{name}."): given[key] for key in single}
    return {key: value for key, value in given.items() if key not in single} | {name: entries}
