"""The settings described for people and editors, all from their one definition."""

import json
import textwrap
from collections.abc import Iterator

from .settings import Settings


def json_schema() -> str:
    return json.dumps(Settings.model_json_schema(), indent=1)


def commented_yaml(schema_file: str) -> str:
    lines = [
        f"# yaml-language-server: $schema={schema_file}",
        "# Every setting at its default. Remove a `#` to change one.",
    ]
    for section in Settings.model_fields:
        lines += ["", f"{section}:"]
        for key, default, description in _fields(section):
            lines += [
                *textwrap.wrap(description, 116, initial_indent="  ## ", subsequent_indent="  ## "),
                f"  # {key}: {default}",
            ]
    return "\n".join(lines) + "\n"


def markdown_tables() -> str:
    lines = []
    for section in Settings.model_fields:
        lines += [f"## {section}", "", "| Key | Default | Meaning |", "| --- | --- | --- |"]
        lines += [
            f"| `{key}` | `{default}` | {text.replace('|', chr(92) + '|')} |" for key, default, text in _fields(section)
        ]
        lines.append("")
    return "\n".join(lines)


def _fields(section: str) -> Iterator[tuple[str, str, str]]:
    defaults = getattr(Settings(), section)
    for key, value in defaults.model_dump(mode="json").items():
        yield key, json.dumps(value), " ".join((type(defaults).model_fields[key].description or "").split())
