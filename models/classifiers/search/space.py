"""What a search may try, model by model. It needs no TensorFlow, so a wrong range is refused before a run starts."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from ....config.errors import InputError
from ....config.messages import listing
from ....config.sections.classifier import AUTO, ClassifierSettings
from ....config.sections.search import Range, SearchSettings, Span
from ..networks.encoder import FROZEN
from ..networks.registry import MODELS, classifier_schema, find_model, network_keys

Values = dict[str, Any]
"""Keys of the `classifier` section, with their values."""


@dataclass(frozen=True)
class Space:
    """One model's ranges, around the values that stay fixed."""

    fixed: Values
    """With the model's name."""
    ranges: dict[str, Range]

    @property
    def model(self) -> str:
        return str(self.fixed["model"])


def checked_value(key: str, value: Any) -> Any:
    """The value in the setting's own type. It raises ValidationError if the setting does not allow it."""
    return classifier_schema().model_validate({key: value}).model_dump()[key]


def models_to_search(search: SearchSettings, classifier: ClassifierSettings, usual: list[str]) -> list[str]:
    """The model that the run names; else those that the user lists or gives ranges for; else the `usual` ones."""
    if classifier.model != AUTO:
        return [classifier.model]
    if search.models:
        return search.models
    owners = [_owner(name) for name in search.ranges]
    return list(dict.fromkeys([*usual, *filter(None, owners)]))


def ranges_for(model: str, search: SearchSettings, classifier: ClassifierSettings) -> dict[str, Range]:
    """The user's ranges for this model. If there are none at all, the model's own, for the keys that are not set."""
    if not search.ranges:
        is_set = classifier.model_dump(exclude_defaults=True) if model != FROZEN else {}
        return {key: own for key, own in find_model(model).ranges.items() if key not in is_set}
    for_any_model = {_key(name): own for name, own in search.ranges.items() if not _owner(name) and model != FROZEN}
    for_this_model = {_key(name): own for name, own in search.ranges.items() if _owner(name) == model}
    return for_any_model | for_this_model


def check_search(search: SearchSettings, classifier: ClassifierSettings, has_encoder: bool) -> None:
    """Refuse a model or a range that the search could not try."""
    available = [*MODELS, *[FROZEN] * has_encoder] if classifier.model == AUTO else [classifier.model]
    if unknown := [model for model in search.models if model not in available]:
        raise InputError(f"search.models names {unknown[0]!r}. With --model {classifier.model}, {_choose(available)}.")
    for name, values in search.ranges.items():
        key, owner = _key(name), _owner(name)
        if key not in network_keys(owner) or (owner and owner not in (*MODELS, FROZEN)):
            raise InputError(
                f"search.ranges names `{name}`. A search tries how a network is built and trained: a key of the "
                "`classifier` section such as `dropout`, or one model's key such as `cnn.filters`."
            )
        if owner and owner not in (search.models or available):
            advice = "Add --encoder" if owner == FROZEN and not has_encoder else "Check --model and search.models"
            raise InputError(f"search.ranges names `{name}`, but this search tries no {owner}. {advice}.")
        for value in (values.low, values.high) if isinstance(values, Span) else values:
            _check_value(name, value, in_span=isinstance(values, Span))


def _check_value(name: str, value: Any, in_span: bool) -> None:
    try:
        checked = checked_value(_key(name), value)
    except ValidationError as error:
        raise InputError(f"search.ranges gives `{name}` the value {value!r}: {error.errors()[0]['msg']}.") from None
    if in_span and isinstance(checked, bool):
        raise InputError(f"search.ranges gives `{name}` a span. Write [true, false].")


def _choose(models: list[str]) -> str:
    return f"choose from {listing(models, most=10)}"


def _key(name: str) -> str:
    return name.rpartition(".")[2]


def _owner(name: str) -> str | None:
    """The one model that a range's name is for, as in `cnn.dropout` or `filters`. None if it is for any."""
    prefix, _, key = name.removeprefix("classifier.").rpartition(".")
    return prefix or next((model for model, entry in MODELS.items() if key in entry.settings.model_fields), None)
