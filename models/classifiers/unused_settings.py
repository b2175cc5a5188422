"""Finds the settings that the user has changed to no effect, such as `classifier.filters` for a model without any."""

from collections.abc import Sequence

from ...config.nodes import ClassifierTrainerConfig
from ...config.section import Section
from ...config.sections.classifier import ENSEMBLE_KEYS
from ...config.sections.encoder import EncoderSettings
from ...transforms.plan import FeaturePlan
from .networks.encoder import ENTRIES, FINE_TUNED
from .networks.registry import find_model
from .saved_network import NetworkRecord


def unused_settings(
    config: ClassifierTrainerConfig, plan: FeaturePlan, tried: Sequence[NetworkRecord], has_vectors: bool
) -> list[str]:
    """Their full names, given the networks that the run has trained."""
    own_models = [record for record in tried if record.settings.model not in ENTRIES]  # those have a section
    used_classifier = ENSEMBLE_KEYS.union(*(record.used_settings for record in own_models))
    if "taught" not in config.more_inputs:
        used_classifier.remove("unlabelled_rows")
    reads = [find_model(record.settings.model).reads for record in tried]
    used_text = set()
    if any(own.tokenizer for own in reads):
        used_text |= {"tokenizer", "max_length", *plan.tokenizer.used_settings}
    if any(own.ngrams for own in reads):
        used_text |= {"lowercase", "pretokenized", "word_ngrams", "char_ngrams"}
    unused = {
        "encoder": _changed(config.encoder) - _used_encoder_settings(plan, tried),
        "classifier": _changed(config.classifier) - used_classifier,
        "text": _changed(plan.text) - used_text,
        "vectors": set() if has_vectors else _changed(config.vectors),
    }
    return [f"{section}.{key}" for section, keys in unused.items() for key in sorted(keys)]


def _used_encoder_settings(plan: FeaturePlan, tried: Sequence[NetworkRecord]) -> set[str]:
    if not plan.encoder:
        return set()
    fine_tuned = any(record.name == FINE_TUNED for record in tried)
    return set(EncoderSettings.model_fields) - (set() if fine_tuned else {"epochs", "batch_size", "learning_rate"})


def _changed(section: Section) -> set[str]:
    return set(section.model_dump(exclude_defaults=True))
