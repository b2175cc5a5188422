"""Past runs, as ML Metadata recorded them. Reading them needs neither TFX nor TensorFlow, and writes nothing."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ml_metadata.metadata_store.metadata_store import MetadataStore
from ml_metadata.proto import metadata_store_pb2 as mlmd

from ...components.io.inventory import INVENTORY, take_inventory
from ...config.job import WORD2VEC
from ...formats.records.manifest import read_whole_manifest
from ...formats.records.profile import Profile
from ...formats.records.search import SearchRecord
from ...formats.records.verdict import Verdict
from ...models.encoders.stored import StoredEncoder
from .database import connect
from .layout import Workspace
from .request import RunRequest

PIPELINE_NAME = "textmill"
RUN_CONTEXT, NODE_CONTEXT = "pipeline_run", "node"
"""TFX's names for the types of context that group the executions of one run, and of one node."""
REQUEST = "request"
"""The property of a run's context, and the parameter of its Pusher, that holds a RunRequest."""


@dataclass(frozen=True)
class Step:
    """One execution of one node."""

    execution: mlmd.Execution
    outputs: dict[str, mlmd.Artifact]
    """By the name of the output. Their `uri` is in the workspace as it is now, even if it has moved."""
    input_ids: frozenset[int]
    """Of the artifacts that it read."""

    @property
    def cached(self) -> bool:
        return bool(self.execution.last_known_state == mlmd.Execution.CACHED)

    @property
    def finished(self) -> bool:
        return self.cached or self.execution.last_known_state == mlmd.Execution.COMPLETE

    @property
    def failed(self) -> bool:
        """Whether it ended with an error. A step that was killed is neither failed nor finished."""
        return bool(self.execution.last_known_state == mlmd.Execution.FAILED)

    @property
    def intact(self) -> bool:
        """Whether its outputs still have all their files, as far as their inventories tell."""
        return all(map(_is_intact, self.outputs.values()))

    @property
    def seconds(self) -> float:
        return round((self.execution.last_update_time_since_epoch - self.execution.create_time_since_epoch) / 1000, 2)

    @property
    def export(self) -> Path:
        """The SavedModel that a Trainer wrote."""
        return Path(self.outputs["model"].uri) / "Format-Serving"

    def parameter(self, name: str) -> str:
        """The text of one of the node's parameters, or "" if it had none of that name."""
        return _text(self.execution, name)

    def notes(self) -> list[str]:
        """What the step found, which is worth showing also when it is reused."""
        if rows := self.outputs.get("examples") or self.outputs.get("taught"):
            return Profile.read(rows.uri).notes
        if results := self.outputs.get("tuner_results"):
            return [str(record)] if (record := SearchRecord.read(results.uri)) else []
        if json.loads(self.parameter("custom_config") or "{}").get("is_teacher"):
            return []  # the Trainer that follows says it all
        if "encoder" in self.outputs:
            return [str(StoredEncoder(Path(self.outputs["encoder"].uri)).record)]
        return read_whole_manifest(self.export).training.notes if "model" in self.outputs else []


@dataclass(frozen=True)
class Run:
    """One `train` or `embed`, finished or not."""

    id: str
    started: datetime
    steps: dict[str, Step]
    """Those that have started, by the name of their node."""
    recorded_request: str = ""
    """As JSON, from before the first step. A run that another runner started has none."""

    @property
    def verb(self) -> str:
        if self.recorded_request:
            return str(json.loads(self.recorded_request)["verb"])
        return "train" if "text_ingest" in self.steps else "embed"

    @property
    def ingest(self) -> Step | None:
        """The step that read the run's main source."""
        return self.steps.get("text_ingest") or self.steps.get("corpus_ingest")

    @property
    def data_digest(self) -> str:
        """A digest of the bytes of the files that the `ingest` step read."""
        sources = self.ingest.parameter("fingerprint").split()[1:] if self.ingest else []  # the first is the code's
        return hashlib.sha256(" ".join(sources).encode()).hexdigest()[:16]

    @property
    def trainer(self) -> Step:
        """The step that trained the model to publish."""
        return self.steps["classifier_trainer" if self.verb == "train" else "word2vec_trainer"]

    @property
    def search(self) -> SearchRecord | None:
        """The trials, if the run's Tuner made any."""
        return SearchRecord.read(self.steps["tuner"].outputs["tuner_results"].uri) if "tuner" in self.steps else None

    @property
    def verdict(self) -> Verdict | None:
        recorded = self._output_property("evaluator", "blessing", "verdict")
        return Verdict.model_validate_json(recorded) if recorded else None

    @property
    def outcome(self) -> str:
        """published, forced, unchanged, held, judged, refused or unfinished."""
        return self._output_property("pusher", "pushed_model", "outcome") or "unfinished"

    @property
    def reasons(self) -> list[str]:
        """Why the gate, or after it the Pusher, would not publish."""
        verdict, pushers = self.verdict, self._output_property("pusher", "pushed_model", "reason")
        return [*(verdict.reasons if verdict else []), *filter(None, [pushers])]

    @property
    def version(self) -> int | None:
        """What was served when the run ended."""
        return int(self._output_property("pusher", "pushed_model", "pushed_version") or 0) or None

    @property
    def request(self) -> RunRequest | None:
        """What the run was asked to do. Unknown if it was not recorded at the start and the Pusher never ran."""
        if self.recorded_request:
            fields = json.loads(self.recorded_request)
        elif given_to_pusher := self._parameter("pusher", REQUEST):
            fields = self._request_from_steps() | json.loads(given_to_pusher)
        else:
            return None
        return RunRequest.model_validate(fields | {"start_version": self._parameter("earlier_ingest", "path") or None})

    def _request_from_steps(self) -> dict[str, Any]:
        """The fields that textmill 0.1 left out of its record, from the parameters of the steps."""
        flags = self.steps["pusher"].execution.custom_properties
        fields: dict[str, Any] = {}
        for name in ("force", "push"):  # TFX stores a flag as text when a step starts, and as a number when it ends
            fields[name] = flags[name].string_value == "true" or flags[name].int_value == 1
        if self.verb == "train":
            sources = {
                "test": self._parameter("text_ingest", "test"),
                "validation": self._parameter("text_ingest", "validation"),
                "corpus": self._parameter("corpus_ingest", "corpus"),
                "vectors": WORD2VEC if "word2vec_trainer" in self.steps else self._parameter("vector_ingest", "path"),
            }
            fields |= {name: source for name, source in sources.items() if source}
        return fields

    def _parameter(self, step: str, name: str) -> str:
        return self.steps[step].parameter(name) if step in self.steps else ""

    def _output_property(self, step: str, output: str, name: str) -> str:
        artifact = self.steps[step].outputs.get(output) if step in self.steps else None
        return _text(artifact, name) if artifact else ""


class History:
    """Reads a workspace's runs and steps from its database."""

    def __init__(self, workspace: Workspace, database: MetadataStore | None = None) -> None:
        self._workspace, self._database = workspace, database or connect(workspace)

    def runs(self, latest: int | None = None) -> list[Run]:
        """All runs, or only so many of the `latest`, oldest first."""
        contexts = sorted(self._database.get_contexts_by_type(RUN_CONTEXT), key=lambda context: context.id)
        return [self._read_run(context) for context in (contexts[-latest:] if latest else contexts)]

    def latest_examples(self) -> Path | None:
        """The folder of the labelled rows of the last run that still has all of them."""
        for run in reversed(self.runs()):
            if (step := run.steps.get("text_ingest")) and step.finished and step.intact:
                return Path(step.outputs["examples"].uri)
        return None

    def run(self, run_id: str) -> Run:
        return self._read_run(self._database.get_context_by_type_and_name(RUN_CONTEXT, run_id))

    def run_of(self, step: Step) -> Run:
        return self._read_run(self._context_of(step.execution, RUN_CONTEXT))

    def step(self, run_id: str, name: str) -> Step | None:
        """A run's step, or None if it has not started."""
        context = self._database.get_context_by_type_and_name(RUN_CONTEXT, run_id)
        return self._read_run(context).steps.get(name) if context else None

    def completed_executions(self, name: str) -> list[mlmd.Execution]:
        """The executions in which a node did its work, rather than reuse or fail, oldest first."""
        context = self._database.get_context_by_type_and_name(NODE_CONTEXT, f"{PIPELINE_NAME}.{name}")
        executions = self._database.get_executions_by_context(context.id) if context else []
        completed = [execution for execution in executions if execution.last_known_state == mlmd.Execution.COMPLETE]
        return sorted(completed, key=lambda execution: execution.id)

    def read_step(self, execution: mlmd.Execution) -> Step:
        """An execution with its inputs and outputs."""
        events = self._database.get_events_by_execution_ids([execution.id])
        input_ids = frozenset(event.artifact_id for event in events if event.type == mlmd.Event.INPUT)
        names = {event.artifact_id: event.path.steps[0].key for event in events if event.type == mlmd.Event.OUTPUT}
        outputs = {names[artifact.id]: artifact for artifact in self._database.get_artifacts_by_id(list(names))}
        for artifact in outputs.values():
            artifact.uri = self._workspace.artifact_uri(artifact.uri)
        return Step(execution, outputs, input_ids)

    def _read_run(self, context: mlmd.Context) -> Run:
        steps = {}
        for execution in sorted(self._database.get_executions_by_context(context.id), key=lambda one: one.id):
            node = self._context_of(execution, NODE_CONTEXT).name.removeprefix(f"{PIPELINE_NAME}.")
            steps[node] = self.read_step(execution)
        started = datetime.fromtimestamp(context.create_time_since_epoch / 1000, UTC)
        return Run(context.name, started, steps, _text(context, REQUEST))

    def _context_of(self, execution: mlmd.Execution, kind: str) -> mlmd.Context:
        contexts = self._database.get_contexts_by_execution(execution.id)
        return next(context for context in contexts if context.type == kind)


def _is_intact(artifact: mlmd.Artifact) -> bool:
    folder, inventory = Path(artifact.uri), _text(artifact, INVENTORY)
    return folder.is_dir() and (not inventory or inventory == take_inventory(folder))


def _text(holder: mlmd.Artifact | mlmd.Execution | mlmd.Context, name: str) -> str:
    """A custom property. Indexing a missing one would add it to the message."""
    return str(holder.custom_properties[name].string_value) if name in holder.custom_properties else ""
