"""A verdict in TFX's ModelBlessing artifact."""

from tfx.types import Artifact
from tfx.utils import io_utils

from ...formats.records.verdict import Verdict

PRIVATE = "private"
"""A folder in the artifact, whose files the Pusher keeps beside the version but outside its export."""


def write_verdict(blessing: Artifact, verdict: Verdict) -> None:
    """Record a verdict: as a marker file and `blessed` for TFX's stock components, and whole for ours."""
    io_utils.write_string_file(f"{blessing.uri}/{'NOT_BLESSED' if verdict.reasons else 'BLESSED'}", "")
    blessing.set_int_custom_property("blessed", int(not verdict.reasons))
    blessing.set_string_custom_property("verdict", verdict.model_dump_json())


def read_verdict(blessing: Artifact) -> Verdict:
    return Verdict.model_validate_json(blessing.get_string_custom_property("verdict"))
