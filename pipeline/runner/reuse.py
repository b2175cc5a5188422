"""Decides which earlier step a node may reuse, and tells TFX's cache.

TFX's own key covers the paths of a node's inputs and the spelling of its sources, so it would miss after a move. Here a
step is matched by what decides its result, and then filed under the key that TFX is about to look up.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_metadata.proto import metadata_store_pb2 as mlmd
from tfx.orchestration import data_types_utils
from tfx.orchestration.local import runner_utils
from tfx.orchestration.metadata import Metadata
from tfx.orchestration.portable import cache_utils, inputs_utils, outputs_utils
from tfx.proto.orchestration import pipeline_pb2
from tfx.types import artifact_utils

from ...components.io.artifacts import without_locations
from ...components.io.hyperparameters import read_winner
from ...components.io.inventory import INVENTORY
from ...config.winner import Winner
from ...formats.records.profile import DataProfile
from ...models.encoders.stored import StoredEncoder
from ..workspace.history import History, Step
from ..workspace.layout import Workspace
from ..workspace.request import RunRequest

SOURCES = ("data", "test", "validation", "corpus", "path", "checkpoint")
"""The parameters by which ingest nodes name their files. The contents are in the parameter `fingerprint`."""
SERVED_LABELS, SERVED_REVISIONS, SERVED_WINNER = "served_labels", "served_revisions", "served_winner"
Parameters = dict[str, Any]


class StepCache:
    """The earlier steps of a settled workspace, as one compiled pipeline may reuse them."""

    def __init__(
        self, pipeline: pipeline_pb2.Pipeline, connection: Metadata, workspace: Workspace, request: RunRequest
    ) -> None:
        self._pipeline, self._connection, self._workspace, self._request = pipeline, connection, workspace, request
        self._history = History(workspace, connection.store)

    def offer(self, node: pipeline_pb2.PipelineNode, upstream: Mapping[str, Step]) -> Step | None:
        """Have TFX reuse the newest step that did what `node` would do after the steps `upstream`. Returns that step.

        A step that has lost files is withdrawn from the cache instead, so that the node runs again.
        """
        producers = {name: spec.channels[0] for name, spec in node.inputs.inputs.items() if spec.channels}
        if any(channel.producer_node_query.id not in upstream for channel in producers.values()):
            return None
        inputs = {
            name: upstream[channel.producer_node_query.id].outputs[channel.output_key]
            for name, channel in producers.items()
        }
        wanted, input_ids = parameters_of(node), {artifact.id for artifact in inputs.values()}
        matches = []
        for execution in self._history.completed_executions(node.node_info.id):
            if _exact_part(data_types_utils.build_value_dict(execution.custom_properties)) != _exact_part(wanted):
                continue
            step = self._history.read_step(execution)
            if step.input_ids != input_ids:
                continue
            if not _is_usable(step):
                self._withdraw(step)
            elif self._read_the_same_files(step, wanted) and _keeps_to_what_is_served(step, wanted):
                matches.append(step)
        if not matches:
            return None
        self._file_under_key(matches[-1], node, inputs)
        return matches[-1]

    def _read_the_same_files(self, step: Step, wanted: Parameters) -> bool:
        """Equal contents are not enough, as each row keeps the name of its file for `audit` and the report."""
        for name in filter(wanted.__contains__, SOURCES):
            then, now = step.parameter(name), wanted[name]
            if os.path.normpath(then) == os.path.normpath(now):
                continue
            earlier, root = self._history.run_of(step).request or self._request, self._workspace.root
            if earlier.locate(then, root) != self._request.locate(now, root):
                return False
        return True

    def _withdraw(self, step: Step) -> None:
        """TFX reuses only live artifacts."""
        for artifact in step.outputs.values():
            artifact.state = mlmd.Artifact.DELETED
        self._connection.store.put_artifacts(list(step.outputs.values()))

    def _file_under_key(self, step: Step, node: pipeline_pb2.PipelineNode, inputs: dict[str, mlmd.Artifact]) -> None:
        """Work out the node's cache key from the same values as TFX's Launcher does, and attach the step to it."""
        store, deployment = self._connection.store, runner_utils.extract_local_deployment_config(self._pipeline)
        input_artifacts = {}
        for name, artifact in inputs.items():
            (artifact_type,) = store.get_artifact_types_by_id([artifact.type_id])
            input_artifacts[name] = [artifact_utils.deserialize_artifact(artifact_type, artifact)]
        key = cache_utils.get_cache_context(
            self._connection,
            node,
            self._pipeline.pipeline_info,
            runner_utils.extract_executor_spec(deployment, node.node_info.id),
            input_artifacts,
            outputs_utils.generate_output_artifacts(execution_id=0, outputs=node.outputs.outputs, node_dir=""),
            parameters_of(node),
        )
        association = mlmd.Association(context_id=key.id, execution_id=step.execution.id)
        store.put_attributions_and_associations([], [association])


def parameters_of(node: pipeline_pb2.PipelineNode) -> Parameters:
    """A node's parameters, as its executor gets them."""
    return data_types_utils.build_parsed_value_dict(inputs_utils.resolve_parameters_with_schema(node.parameters))


def _exact_part(parameters: Parameters) -> Parameters:
    """The parameters as far as they must be equal in two steps with the same result."""
    exact: Parameters = {}
    for name, value in parameters.items():
        if name == "custom_config":
            exact[name] = without_locations(json.loads(value))
        elif name in (*SOURCES, SERVED_LABELS, SERVED_REVISIONS, SERVED_WINNER):
            exact[name] = "given"
        elif not name.startswith("__"):  # TFX's own notes on an execution
            exact[name] = value
    return exact


def _is_usable(step: Step) -> bool:
    """Whether a step's files are known to be whole. Those of textmill 0.1 have no inventory, and are not trusted."""
    outputs = step.outputs.values()
    return (
        all(one.state == mlmd.Artifact.LIVE and INVENTORY in one.custom_properties for one in outputs) and step.intact
    )


def _keeps_to_what_is_served(step: Step, wanted: Parameters) -> bool:
    if SERVED_REVISIONS in wanted and not wanted["revision"]:
        record = StoredEncoder(Path(step.outputs["encoder"].uri)).record
        return json.loads(wanted[SERVED_REVISIONS]).get(record.name, record.revision) == record.revision
    if SERVED_WINNER in wanted and step.parameter(SERVED_WINNER) != wanted[SERVED_WINNER]:
        served = Winner.model_validate_json(wanted[SERVED_WINNER]) if wanted[SERVED_WINNER] else None
        return read_winner(Path(step.outputs["best_hyperparameters"].uri)) == served  # it found what is now served
    return _spelt_labels_alike(step, wanted)


def _spelt_labels_alike(step: Step, wanted: Parameters) -> bool:
    """The served labels decide only how classes are spelt, so publishing a version seldom makes an ingest outdated."""
    if SERVED_LABELS not in wanted or step.parameter(SERVED_LABELS) == wanted[SERVED_LABELS]:
        return True
    profile = DataProfile.read(step.outputs["examples"].uri)
    return profile.keeps_spellings(json.loads(wanted[SERVED_LABELS]))
