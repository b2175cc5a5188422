"""All the settings, and how a file and the command line's overrides become them."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from .errors import InputError
from .section import Section
from .sections.classifier import ClassifierSettings
from .sections.data import DataSettings
from .sections.encoder import EncoderSettings
from .sections.export import ExportSettings
from .sections.gate import GateSettings
from .sections.kubeflow import KubeflowSettings
from .sections.report import ReportSettings
from .sections.runtime import RuntimeSettings
from .sections.search import SearchSettings
from .sections.text import TextSettings
from .sections.vectors import VectorSettings
from .sections.word2vec import Word2VecSettings
from .yaml_text import parse_yaml

MAY_HOLD_CREDENTIALS = ("beam_args", "artifact_root", "host", "token", "secrets")


class Settings(Section):
    """Every section of settings."""

    data: DataSettings = DataSettings()
    text: TextSettings = TextSettings()
    word2vec: Word2VecSettings = Word2VecSettings()
    vectors: VectorSettings = VectorSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    encoder: EncoderSettings = EncoderSettings()
    search: SearchSettings = SearchSettings()
    export: ExportSettings = ExportSettings()
    gate: GateSettings = GateSettings()
    report: ReportSettings = ReportSettings()
    runtime: RuntimeSettings = RuntimeSettings()
    kubeflow: KubeflowSettings = KubeflowSettings()

    def changed(self) -> dict[str, Any]:
        """What differs from the defaults, less the options that may hold credentials."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"runtime": {"beam_args"}, "kubeflow": True})


def load_settings(
    schema: type[Settings], base: Mapping[str, Any] | Path | None = None, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Check a YAML file or its content against `schema`, under overrides with keys such as `classifier.epochs`."""
    content = _read_file(base) if isinstance(base, Path) else base or {}
    tree: dict[str, Any] = {}
    for name, value in [*content.items(), *(overrides or {}).items()]:
        section, _, key = str(name).partition(".")
        if not key and not isinstance(value, Mapping | None):
            raise InputError(f"`{name}` is not a section of settings. Write section.key, as in classifier.epochs=5.")
        tree.setdefault(section, {}).update({key: value} if key else value or {})
    try:
        return schema.model_validate(tree)
    except ValidationError as error:
        messages = (_explain(mistake, schema) for mistake in error.errors())
        raise InputError("\n".join(dict.fromkeys(messages))) from None


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Read the values of `--set`. Lists, maps and null are YAML; all else stays text, for pydantic to convert."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {key} has no value. Write it as --set section.key=value.")
        structured = value.startswith(("[", "{")) or value == "null"
        key, parsed = key.strip(), parse_yaml(value, f"--set {key}") if structured else value
        given = {key: parsed}
        if "." not in key and isinstance(parsed, dict):  # a whole section
            given = {f"{key}.{name}": item for name, item in parsed.items()}
        for name, item in given.items():
            if overrides.setdefault(name, item) != item:
                raise InputError(f"--set gives {name} twice. Give it once; a list is written as [a, b].")
    return overrides


def _read_file(path: Path) -> Mapping[str, Any]:
    try:
        content = parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold sections such as `classifier:`. `textmill init` writes an example.")
    return content or {}


def _locate(location: Sequence[str | int], schema: type[Settings]) -> tuple[list[str], list[str]]:
    """The keys that lead to the place of a mistake, and the keys that are allowed beside the last of them."""
    section: type[BaseModel] | None = schema
    path, allowed = [], []
    for part in location:
        if isinstance(part, str) and section:  # the other parts are places in lists and members of unions
            allowed = list(section.model_fields)
            path.append(part)
            annotation = section.model_fields[part].annotation if part in allowed else None
            classes = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, type)]
            section = next((kind for kind in classes if issubclass(kind, BaseModel)), None)
    return path, allowed


def _explain(error: Any, schema: type[Settings]) -> str:
    """One of pydantic's errors as a sentence that names the setting and the fix."""
    path, known = _locate(error["loc"], schema)
    name = ".".join(path)
    if error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(path[-1], known, 1)
        advice = f"Did you mean `{close[0]}`?" if close else f"The choices are {', '.join(known)}."
        return f"Unknown setting `{name}`. {advice}"
    problem = re.sub("^Value error, ", "", error["msg"])
    hidden = isinstance(error["input"], dict) or path[-1] in MAY_HOLD_CREDENTIALS
    given = "" if hidden else f" is {error['input']!r}"
    brackets = " Write it as [a, b]." if error["type"] == "list_type" else ""
    return f"Setting `{name}`{given}: {problem}.{brackets}"
