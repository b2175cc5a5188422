"""The Pusher: publishes a blessed export by one rename."""

import json
import shutil
from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.dsl.io import fileio
from tfx.types.standard_artifacts import Model, ModelBlessing, PushedModel
from tfx.utils import io_utils

from ..formats.records.digests import GRAPH, file_digest
from ..formats.records.manifest import EXTRA, Manifest
from ..formats.records.verdict import Verdict
from ..serving.store import Record, Store, Version
from .gate.loading import is_already_served
from .io.artifacts import export_folder
from .io.blessing import PRIVATE, read_verdict


@component
def Pusher(
    model: InputArtifact[Model],
    blessing: InputArtifact[ModelBlessing],
    pushed_model: OutputArtifact[PushedModel],
    workspace: Parameter[str],
    run_id: Parameter[str],
    force: Parameter[bool] = False,
    push: Parameter[bool] = True,
    request: Parameter[str] = "{}",
) -> None:
    """Publish the model as the next version in `workspace`, if the verdict allows it or `force` overrides it.

    `run_id` must be new for each run, so that no push is cached. `request` is only recorded, for `textmill runs`.
    """
    export, verdict = export_folder(model), read_verdict(blessing)
    store = Store(Path(workspace), Manifest.read(export).kind)

    def fill(draft: Path, private: Path) -> None:
        shutil.copytree(export, draft, dirs_exist_ok=True)
        (draft / EXTRA / "metrics.json").write_text(json.dumps(verdict.metrics, indent=1))
        if fileio.exists(f"{blessing.uri}/{PRIVATE}"):
            io_utils.copy_dir(f"{blessing.uri}/{PRIVATE}", str(private))

    with store.locked():  # so that no other run publishes between the check of what is served and the rename
        served = store.served()
        is_the_same = is_already_served(export, served)
        if not verdict.broken and not is_the_same and (reason := _outdated(verdict, served)):
            verdict.reasons.append(reason)
            pushed_model.set_string_custom_property("reason", reason)

        if verdict.broken or (verdict.reasons and not force):
            outcome = "refused"
        elif served and is_the_same:
            outcome = "unchanged"
            if served.record.run_id == run_id:  # a retry of an attempt that was killed just after its rename
                outcome = "forced" if served.record.forced else "published"
        elif not push:
            outcome = "judged"
        elif store.held:
            outcome = "held"
        else:
            forced = bool(verdict.reasons)
            outcome = "forced" if forced else "published"
            graph_digest = file_digest(export / GRAPH)
            record = Record(graph_digest=graph_digest, run_id=run_id, forced=forced, memory=verdict.memory)
            served = store.publish(record, fill)

    pushed_model.set_string_custom_property("outcome", outcome)
    pushed_model.set_int_custom_property("pushed", int(outcome in ("published", "forced")))
    if served:
        pushed_model.set_string_custom_property("pushed_version", str(served.number))
        pushed_model.set_string_custom_property("pushed_destination", str(served.path))


def _outdated(verdict: Verdict, served: Version | None) -> str | None:
    """The reason to refuse a verdict that was reached while another version, or none, was served."""
    if not served or served.number == verdict.served_version:
        return None
    then = f"against version {verdict.served_version}" if verdict.served_version else "while nothing was served"
    return (
        f"The model was judged {then}, but version {served.number} is served now. Run again to compare with that one."
    )
