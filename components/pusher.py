"""The Pusher: publishes a blessed export by one rename."""

import json
import shutil
from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.dsl.io import fileio
from tfx.types.standard_artifacts import Model, ModelBlessing, PushedModel
from tfx.utils import io_utils

from ..formats.records.digests import GRAPH, file_digest, model_digest
from ..formats.records.manifest import EXTRA, Manifest
from ..serving.store import Record, Store, Version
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
    """`run_id` must be new for each run, so that no push is cached. `request` is only recorded, for `textmill runs`."""
    export, verdict = export_folder(model), read_verdict(blessing)
    store = Store(Path(workspace), Manifest.read(export).kind)
    served = store.served()

    def fill(draft: Path, private: Path) -> None:
        shutil.copytree(export, draft, dirs_exist_ok=True)
        (draft / EXTRA / "metrics.json").write_text(json.dumps(verdict.metrics, indent=1))
        if fileio.exists(f"{blessing.uri}/{PRIVATE}"):
            io_utils.copy_dir(f"{blessing.uri}/{PRIVATE}", str(private))

    if verdict.broken or (verdict.reasons and not force):
        outcome = "refused"
    elif served and _is_the_same(served, export):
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
        record = Record(
            graph_digest=file_digest(export / GRAPH), run_id=run_id, forced=forced, memory=verdict.memory.model_dump()
        )
        served = store.publish(record, fill)

    pushed_model.set_string_custom_property("outcome", outcome)
    pushed_model.set_int_custom_property("pushed", int(outcome in ("published", "forced")))
    if served:
        pushed_model.set_string_custom_property("pushed_version", str(served.number))
        pushed_model.set_string_custom_property("pushed_destination", str(served.path))


def _is_the_same(served: Version, export: Path) -> bool:
    intact = served.record.graph_digest == file_digest(served.path / GRAPH)
    return intact and model_digest(served.path) == model_digest(export)
