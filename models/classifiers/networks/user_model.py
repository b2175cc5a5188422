"""A Keras model of the user's own, named as `module:function`."""

import functools
import importlib
from typing import TYPE_CHECKING

from ....config.errors import InputError
from .entry import ModelEntry

if TYPE_CHECKING:
    import keras

    from ..blueprint import Blueprint


def entry_for(import_path: str) -> ModelEntry:
    return ModelEntry(functools.partial(_build, import_path))


def _build(import_path: str, blueprint: "Blueprint") -> "keras.Model":
    module, _, function = import_path.partition(":")
    try:
        build = getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot load classifier.model {import_path}: {error}.") from error
    model = build(blueprint)
    if getattr(model, "output_shape", None) != (None, blueprint.outputs):
        raise InputError(
            f"{import_path} must return keras.Model(blueprint.ids(), logits), "
            "with logits of shape (None, blueprint.outputs)."
        )
    return model
