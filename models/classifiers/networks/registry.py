"""The models by name. An entry here gives a model its `--model` name, its settings, their manual and its tests."""

import functools
import re
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, create_model, field_validator

from ....config.processes.hardware import usable_cpus
from ....config.sections.classifier import AUTO, ENSEMBLE_KEYS, ClassifierSettings
from . import average, bigru, bilstm, cnn, encoder, ngram, user_model
from .entry import ModelEntry, Reads

MODELS: dict[str, ModelEntry] = {
    "ngram": ngram.ENTRY,
    "average": average.ENTRY,
    "cnn": cnn.ENTRY,
    "bigru": bigru.ENTRY,
    "bilstm": bilstm.ENTRY,
}

IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")


def model_names() -> list[str]:
    return [AUTO, *MODELS]


def find_model(name: str) -> ModelEntry:
    """The entry of a registered model, of an encoder's head, or of a user's own that is named as `module:function`."""
    return user_model.entry_for(name) if IMPORT_PATH.fullmatch(name) else (MODELS | encoder.ENTRIES)[name]


def thread_limits_for(model: str) -> dict[str, str]:
    """The variables for a process that trains only this model. Threads that wait for each other would slow it."""
    fills_the_cores = model in MODELS and 1 < usable_cpus() <= MODELS[model].busy_cores
    return {"TF_NUM_INTRAOP_THREADS": "1"} if fills_the_cores else {}


def features_read_by(model: str) -> Reads:
    return Reads("word", ngrams=True) if model == AUTO else find_model(model).reads


class _StrictSettings(ClassifierSettings):
    model_config = ConfigDict(extra="forbid")

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        if name not in model_names() and not IMPORT_PATH.fullmatch(name):
            raise ValueError(f"choose from {', '.join(model_names())}, or name your own as module:function")
        return name

    @field_validator("networks")
    @classmethod
    def _check_networks(cls, networks: list[dict[str, Any]] | None, so_far: ValidationInfo) -> Any:
        if networks and so_far.data.get("model", AUTO) != AUTO:
            raise ValueError("it is for `auto`. Leave out --model and classifier.model")
        return networks and [cls._checked_network(own) for own in networks]

    @classmethod
    def _checked_network(cls, own: dict[str, Any]) -> dict[str, Any]:
        """An entry of `networks`, with each value in its setting's type."""
        model, names = own.get("model"), [*MODELS, encoder.FROZEN]
        if model not in names:
            raise ValueError(f"give each network a `model`: {', '.join(names)}")
        values = {key: value for key, value in own.items() if key != "model"}
        if foreign := sorted(values.keys() - network_keys(model)):
            raise ValueError(f"`{foreign[0]}` is not a setting of one {model} network")
        try:
            return {"model": model} | cls.model_validate(values).model_dump(include=set(values))
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{model}'s `{first['loc'][0]}`: {first['msg']}") from None


def network_keys(model: str | None) -> set[str]:
    """The keys that shape one network of this model or, given None, of any."""
    own = MODELS[model].settings.model_fields if model in MODELS else {}
    return {*ClassifierSettings.model_fields, *own} - ENSEMBLE_KEYS


def with_all_keys(settings: ClassifierSettings) -> ClassifierSettings:
    """Check the section, and fill in the defaults of every model's own keys."""
    return ClassifierSettings.model_validate(classifier_schema().model_validate(settings.model_dump()).model_dump())


def classifier_schema() -> type[ClassifierSettings]:
    """The `classifier` section with every model's own keys declared, so that any other key or model is an error."""
    return _schema_with(tuple(MODELS.items()))


@functools.cache
def _schema_with(models: tuple[tuple[str, ModelEntry], ...]) -> type[ClassifierSettings]:
    names = ", ".join(f"`{name}`" for name in model_names())
    description = f"{names}, or `module:function` for a Keras model of your own."
    keys: dict[str, Any] = {"model": (str, Field(AUTO, description=description))}
    for _, entry in models:
        keys |= {key: (field.annotation, field) for key, field in entry.settings.model_fields.items()}
    return create_model("ClassifierSettings", __base__=_StrictSettings, **keys)
