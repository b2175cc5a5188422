"""Reads the settings of a run, which include each registered model's own keys."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import create_model

from ..config.sections.classifier import ClassifierSettings
from ..config.settings import Settings, load_settings
from ..models.classifiers.networks.registry import classifier_schema


def settings_schema() -> type[Settings]:
    """Settings with every key declared, from which they are checked and their reference is written."""
    return _schema_with(classifier_schema())


@functools.cache
def _schema_with(classifier: type[ClassifierSettings]) -> type[Settings]:
    return create_model("Settings", __base__=Settings, classifier=(classifier, classifier()))


def read_settings(base: Mapping[str, Any] | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Check a YAML file or its content, under overrides with keys such as `classifier.epochs`."""
    checked = load_settings(settings_schema(), base, overrides)
    return Settings.model_validate(checked.model_dump(exclude_defaults=True))
