"""Past runs, as ML Metadata recorded them. Reading them needs neither TFX nor TensorFlow."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ml_metadata.metadata_store import metadata_store
from ml_metadata.proto import metadata_store_pb2 as mlmd

from ...formats.records.manifest import read_whole_manifest
from ...formats.records.profile import Profile
from ...formats.records.verdict import Verdict
from .layout import Workspace

PIPELINE_NAME = "textmill"


@dataclass(frozen=True)
class Step:
    execution: mlmd.Execution
    outputs: dict[str, mlmd.Artifact]

    @property
    def cached(self) -> bool:
        return bool(self.execution.last_known_state == mlmd.Execution.CACHED)

    @property
    def finished(self) -> bool:
        return self.cached or self.execution.last_known_state == mlmd.Execution.COMPLETE

    @property
    def failed(self) -> bool:
        """By an error. A step that was killed is neither failed nor finished."""
        return bool(self.execution.last_known_state == mlmd.Execution.FAILED)

    @property
    def seconds(self) -> float:
        return round((self.execution.last_update_time_since_epoch - self.execution.create_time_since_epoch) / 1000, 2)

    @property
    def export(self) -> Path:
        return Path(self.outputs["model"].uri) / "Format-Serving"

    def parameter(self, name: str) -> str:
        return _text(self.execution, name)

    def notes(self) -> list[str]:
        """What the step found, which is worth showing also when it is reused."""
        if "examples" in self.outputs:
            return Profile.read(self.outputs["examples"].uri).notes
        return read_whole_manifest(self.export).training.notes if "model" in self.outputs else []


@dataclass(frozen=True)
class Run:
    id: str
    started: datetime
    steps: dict[str, Step]

    @property
    def verb(self) -> str:
        return "train" if "text_ingest" in self.steps else "embed"

    @property
    def ingest(self) -> Step | None:
        return self.steps.get("text_ingest") or self.steps.get("corpus_ingest")

    @property
    def data_digest(self) -> str:
        """Of the input files' bytes."""
        sources = self.ingest.parameter("fingerprint").split()[1:] if self.ingest else []
        return hashlib.sha256(" ".join(sources).encode()).hexdigest()[:16]

    @property
    def trainer(self) -> Step:
        return self.steps["classifier_trainer" if self.verb == "train" else "word2vec_trainer"]

    @property
    def verdict(self) -> Verdict | None:
        recorded = self._property("evaluator", "blessing", "verdict")
        return Verdict.model_validate_json(recorded) if recorded else None

    @property
    def outcome(self) -> str:
        """published, forced, unchanged, held, judged, refused or unfinished."""
        return self._property("pusher", "pushed_model", "outcome") or "unfinished"

    @property
    def version(self) -> int | None:
        """What was served when the run ended."""
        return int(self._property("pusher", "pushed_model", "pushed_version") or 0) or None

    @property
    def request(self) -> dict[str, Any]:
        return json.loads(self.steps["pusher"].parameter("request")) if "pusher" in self.steps else {}

    def _property(self, step: str, output: str, name: str) -> str:
        artifact = self.steps[step].outputs.get(output) if step in self.steps else None
        return _text(artifact, name) if artifact else ""


class History:
    def __init__(self, workspace: Workspace) -> None:
        config = mlmd.ConnectionConfig()
        config.fake_database.SetInParent()
        if workspace.metadata.exists():
            config.sqlite.filename_uri = str(workspace.metadata)
        self._store = metadata_store.MetadataStore(config)

    def runs(self, latest: int | None = None) -> list[Run]:
        """Oldest first."""
        contexts = sorted(self._store.get_contexts_by_type("pipeline_run"), key=lambda context: context.id)
        return [self._read(context) for context in contexts[-(latest or 0) :]]

    def run(self, run_id: str) -> Run:
        return self._read(self._store.get_context_by_type_and_name("pipeline_run", run_id))

    def step(self, run_id: str, name: str) -> Step | None:
        """None if it has not started."""
        context = self._store.get_context_by_type_and_name("pipeline_run", run_id)
        return self._read(context).steps.get(name) if context else None

    def _read(self, context: mlmd.Context) -> Run:
        executions = sorted(self._store.get_executions_by_context(context.id), key=lambda execution: execution.id)
        artifacts = {artifact.id: artifact for artifact in self._store.get_artifacts_by_context(context.id)}
        steps = {}
        for execution in executions:
            node = next(c.name for c in self._store.get_contexts_by_execution(execution.id) if c.type == "node")
            events = self._store.get_events_by_execution_ids([execution.id])
            outputs = {e.path.steps[0].key: artifacts[e.artifact_id] for e in events if e.type == mlmd.Event.OUTPUT}
            steps[node.removeprefix(f"{PIPELINE_NAME}.")] = Step(execution, outputs)
        return Run(context.name, datetime.fromtimestamp(context.create_time_since_epoch / 1000, UTC), steps)


def _text(node: mlmd.Artifact | mlmd.Execution, name: str) -> str:
    return str(node.custom_properties[name].string_value) if name in node.custom_properties else ""
