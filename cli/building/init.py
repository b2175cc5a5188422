"""`textmill init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ...config.errors import InputError
from ...config.reference import commented_yaml, json_schema
from ...pipeline.settings import settings_schema
from ..output import command, say


def init(file: Annotated[Path, Argument(help="Where to write it.")] = Path("textmill.yaml")) -> None:
    """Write a commented settings file, and beside it a JSON Schema that gives editors completion."""
    schema = file.with_suffix(".schema.json")
    if taken := [path for path in (file, schema) if path.exists()]:
        raise InputError(f"{taken[0]} already exists. Remove it, or name another file.")
    file.write_text(commented_yaml(settings_schema(), schema.name), "utf-8")
    schema.write_text(json_schema(settings_schema()), "utf-8")
    say(f"Wrote {file} and {schema}. Use it with: {command('train', 'DATA', '--out', 'DIR', '--config', file)}")
