"""How a search's winner reaches later runs: from the served version, and as a settings file."""

import yaml

from ..config.job import Job
from ..config.winner import Winner
from ..formats import durable
from ..formats.records.manifest import ClassifierManifest
from ..models.classifiers.networks.registry import with_all_keys
from .workspace.layout import Workspace

UNSEARCHED_KEYS = {"target_precision", "off_topic", "unlabelled_rows"}
"""The keys of the `classifier` section that have no bearing on a search."""
DECLARATIONS = {"min_data_share", "max_relabelled", "min_agreement", "worst_drop"}
"""The keys of the `gate` section by which a user lets one run through. They must not outlive it unseen."""
HEADING = "# The settings of the run {}, with what its search found. Give this file to --config.\n"


def served_winner(job: Job, served: ClassifierManifest | None) -> Winner | None:
    """The winner that the served version holds, if this job trains the same kind of model from the same settings."""
    settings = job.settings
    if not served or not served.winner or not settings.search.reuse:
        return None
    winner = served.winner
    then = with_all_keys(winner.start).model_dump(exclude=UNSEARCHED_KEYS), served.settings.text, winner.has_vectors
    now = with_all_keys(settings.classifier).model_dump(exclude=UNSEARCHED_KEYS), settings.text, job.has_vectors
    has_same_encoder_use = bool(served.settings.encoder.name) == bool(settings.encoder.name)
    return winner if then == now and has_same_encoder_use else None


def write_best_settings(job: Job, winner: Winner, run_id: str) -> None:
    """Write the job's settings with the winner's in their place, and without the search."""
    sections = job.settings.changed()
    sections["classifier"] = sections.get("classifier", {}) | winner.changes
    sections["gate"] = {key: value for key, value in sections.get("gate", {}).items() if key not in DECLARATIONS}
    kept = {name: values for name, values in sections.items() if values and name != "search"}
    text = yaml.safe_dump(kept, allow_unicode=True, sort_keys=False, default_flow_style=None)
    durable.write_text(Workspace(job.out).best_settings, HEADING.format(run_id) + text)
