"""The settings described for people and editors, all from their one definition."""

import json
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from .settings import Settings

COMMENT_WIDTH = 116


class _Key(NamedTuple):
    name: str
    default: str
    """As JSON, which is also YAML."""
    meaning: str


def json_schema(schema: type[Settings]) -> str:
    return json.dumps(schema.model_json_schema(), indent=1)


def commented_yaml(schema: type[Settings], schema_file: str) -> str:
    """A settings file with every key at its default, commented out."""
    lines = [
        f"# yaml-language-server: $schema={schema_file}",
        "# Every setting at its default. Remove a `#` to change one.",
    ]
    for section in schema.model_fields:
        lines += ["", f"{section}:"]
        for key in _keys(schema, section):
            lines += textwrap.wrap(key.meaning, COMMENT_WIDTH, initial_indent="  ## ", subsequent_indent="  ## ")
            lines.append(f"  # {key.name}: {key.default}")
    return "\n".join(lines) + "\n"


def markdown_tables(schema: type[Settings]) -> str:
    """The body of the manual's page of settings."""
    lines = []
    for section in schema.model_fields:
        lines += [f"## {section}", "", "| Key | Default | Meaning |", "| --- | --- | --- |"]
        for key in _keys(schema, section):
            meaning = key.meaning.replace("|", "\\|")
            lines.append(f"| `{key.name}` | `{key.default}` | {meaning} |")
        lines.append("")
    return "\n".join(lines)


def _keys(schema: type[Settings], section: str) -> Iterator[_Key]:
    defaults = getattr(schema(), section)
    for name, value in defaults.model_dump(mode="json").items():
        description = type(defaults).model_fields[name].description or ""
        yield _Key(name, json.dumps(value), " ".join(description.split()))
