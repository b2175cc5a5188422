"""Runs one node of a job's pipeline, the same way on a laptop and in a pod."""

import shutil

from tfx.dsl.compiler import compiler, constants
from tfx.orchestration import metadata
from tfx.orchestration.local import runner_utils
from tfx.orchestration.portable import launcher, runtime_parameter_utils

from ...config import progress
from ...config.errors import InputError
from ...config.job import Job
from ...models.devices import split_cpu
from ..graph import build_pipeline
from ..workspace.history import History
from ..workspace.layout import Workspace


class CompiledRun:
    def __init__(self, job: Job, run_id: str, steps: list[str] | None = None) -> None:
        """Given `steps`, only those may be run."""
        split_cpu(job.settings.runtime.cpu_devices)
        self.workspace, self.run_id = Workspace(job.out), run_id
        pipeline = build_pipeline(job, run_id, steps)
        self._connection = pipeline.metadata_connection_config
        self._pipeline = compiler.Compiler().compile(pipeline)
        parameters = {constants.PIPELINE_RUN_ID_PARAMETER_NAME: run_id}
        runtime_parameter_utils.substitute_runtime_parameter(self._pipeline, parameters)
        self.nodes = {node.pipeline_node.node_info.id: node.pipeline_node for node in self._pipeline.nodes}
        """In an order that they can run in."""

    def run(self, name: str) -> None:
        progress.emit("start", step=name)
        self._undo_earlier_attempt(name)
        deployment = runner_utils.extract_local_deployment_config(self._pipeline)
        launcher.Launcher(
            pipeline_node=self.nodes[name],
            mlmd_connection=metadata.Metadata(self._connection),
            pipeline_info=self._pipeline.pipeline_info,
            pipeline_runtime_spec=self._pipeline.runtime_spec,
            executor_spec=runner_utils.extract_executor_spec(deployment, name),
        ).launch()
        # TFX only logs it when a node's inputs cannot be found.
        step = History(self.workspace).step(self.run_id, name)
        if not step or not step.finished:
            raise RuntimeError(f"The step {name} did not run.")
        for sentence in step.notes():
            progress.note(sentence)
        progress.emit("finish", step=name, seconds=step.seconds, cached=step.cached)

    def _undo_earlier_attempt(self, name: str) -> None:
        """TFX gives a retry the execution of the attempt before it, and so its half-filled folders and cache key."""
        attempt = History(self.workspace).step(self.run_id, name)
        if not attempt or attempt.finished:
            return
        parameters = self.nodes[name].parameters.parameters
        fingerprint = parameters["fingerprint"].field_value.string_value if "fingerprint" in parameters else ""
        if attempt.failed and attempt.parameter("fingerprint") != fingerprint:
            raise InputError(f"The data changed between two attempts at {name}. Start a new run.")
        for folder in self.workspace.artifacts.glob(f"{name}/*/{attempt.execution.id}"):
            shutil.rmtree(folder)
