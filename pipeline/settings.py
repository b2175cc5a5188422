"""Reads and checks the settings of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..config.settings import Settings, load_settings


def read_settings(base: Mapping[str, Any] | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    return load_settings(base, overrides)
