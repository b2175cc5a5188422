"""Writes the graph as a Kubeflow pipeline: a chain of container tasks that share one volume."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kfp import compiler, dsl, kubernetes

from ..config.job import Job
from ..config.sections.kubeflow import KubeflowSettings
from ..pipeline.graph import step_names
from . import checks, placement
from .server_version import ServerVersion
from .task import LAST_STEP, PAUSE_SECONDS

BACKOFF = {"backoff_duration": f"{PAUSE_SECONDS}s", "backoff_factor": 1, "backoff_max_duration": "168h"}
"""Argo takes `backoff_max_duration` as a deadline for all attempts together. kfp's hour would cut a training short."""
CHECK_CPU, CHECK_MEMORY = "500m", "2Gi"


def write_pipeline(job: Job, file: Path, server: ServerVersion) -> list[str]:
    """Write a job as a pipeline file, and return the names of its steps and checks, in order.

    The job must come from `placement.place`, so that its paths are those that the pods see.
    """
    server.check()
    steps = [checks.PATHS, *step_names(job), checks.DATA, checks.VERDICT]
    defaults, settings = placement.parameters(job), job.settings.kubeflow

    def chain(*values: Any) -> None:
        parameters = dict(zip(defaults, values, strict=True))
        previous = None
        for step in steps:
            # The backend fills in the run's id only where it is the whole value of a task's input.
            task = _component(job, step)(run_id=dsl.PIPELINE_JOB_ID_PLACEHOLDER, **parameters)
            _configure(task, step, settings, server)
            if previous:
                task.after(previous)  # one at a time, as SQLite takes one writer
            previous = task

    _set_signature(chain, dict.fromkeys(defaults, str), defaults)
    pipeline = dsl.pipeline(chain, name=settings.name, description=f"textmill {job.verb}")
    compiler.Compiler().compile(pipeline, str(file))
    return steps


def _component(job: Job, step: str) -> Any:
    """The kfp component for one step: a container that runs `textmill kubeflow task`."""
    inputs: dict[str, Any] = dict.fromkeys(["run_id", *placement.parameters(job)], str)
    outputs = {"scores": dsl.Output[dsl.Metrics], "verdict": dsl.Output[dsl.Markdown]} if step == LAST_STEP else {}

    def container(*placeholders: Any) -> dsl.ContainerSpec:
        given = dict(zip(inputs | outputs, placeholders, strict=True))
        arguments = [step, "--job", placement.encode(job), "--run-id", given["run_id"]]
        for name in placement.parameters(job):
            arguments += ["--parameter", f"{name}={given[name]}"]
        if outputs:
            arguments += ["--verdict-file", given["verdict"].path]
            arguments += ["--executor-input", dsl.PIPELINE_TASK_EXECUTOR_INPUT_PLACEHOLDER]
        return dsl.ContainerSpec(job.settings.kubeflow.image, ["textmill", "kubeflow", "task"], arguments)

    container.__name__ = step
    _set_signature(container, inputs | outputs, {})
    return dsl.container_component(container)


def _configure(task: dsl.PipelineTask, step: str, settings: KubeflowSettings, server: ServerVersion) -> None:
    """Give a task its resources, its retries, the volume and the secrets."""
    is_check = step in checks.EXIT_STATUS
    cpu, memory = (CHECK_CPU, CHECK_MEMORY) if is_check else (settings.cpu, settings.memory)
    task.set_cpu_request(cpu).set_cpu_limit(cpu).set_memory_request(memory).set_memory_limit(memory)
    task.set_caching_options(False)  # Kubeflow's cache sees paths, not their contents; TFX's decides
    if settings.retries:  # a check fails on purpose, so it gets just one retry, in case its pod was evicted
        # With no policy, a server retries either failed containers or lost pods. `task` retries a crash by itself.
        policy = "Always" if server.takes_retry_policy else None
        task.set_retry(1 if is_check else settings.retries, policy=policy, **BACKOFF)
    if settings.gpus and (step.endswith("_trainer") or step in ("encode", "teacher", "tuner")):
        task.set_accelerator_type(settings.gpu_resource).set_accelerator_limit(settings.gpus)
    kubernetes.mount_pvc(task, settings.volume, settings.mount_path)
    if settings.image_pull_secret:
        kubernetes.set_image_pull_secrets(task, [settings.image_pull_secret])
    for variable, source in settings.secrets.items():
        secret, key = source.split("/")
        kubernetes.use_secret_as_env(task, secret, {key: variable})
    # Servers up to 2.14 refuse a file that has this field. Without it, a Secret is required all the same.
    for use in task.platform_config["kubernetes"].get("secretAsEnv", []):
        del use["optional"]


def _set_signature(function: Callable[..., Any], types: dict[str, Any], defaults: dict[str, str]) -> None:
    """Make a function appear to have these parameters. kfp reads inputs from a signature, and ours vary by job."""
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    parameters = [
        inspect.Parameter(name, kind, annotation=annotation, default=defaults.get(name, empty))
        for name, annotation in types.items()
    ]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = types
