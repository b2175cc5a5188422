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
from .task import LAST_STEP

BACKOFF = {"backoff_duration": "20s", "backoff_factor": 1, "backoff_max_duration": "168h"}
"""Argo takes the last as a deadline for all attempts together, and kfp's default of an hour would cut a training."""
CHECK_CPU, CHECK_MEMORY = "500m", "2Gi"


def write_pipeline(job: Job, file: Path) -> list[str]:
    """`job` is a placed one. Returns the steps, checks included, in their order."""
    steps = [checks.PATHS, *step_names(job), checks.DATA, checks.VERDICT]
    defaults, settings = placement.parameters(job), job.settings.kubeflow

    def chain(*values: Any) -> None:
        previous = None
        for step in steps:
            # The backend fills in the run's id only where it is the whole value of a task's input.
            task = _component(job, step)(
                run_id=dsl.PIPELINE_JOB_ID_PLACEHOLDER, **dict(zip(defaults, values, strict=True))
            )
            _configure(task, step, settings)
            previous = task.after(previous) if previous else task  # one at a time, as SQLite takes one writer

    _declare(chain, dict.fromkeys(defaults, str), defaults)
    pipeline = dsl.pipeline(chain, name=settings.name, description=f"textmill {job.verb}")
    compiler.Compiler().compile(pipeline, str(file))
    return steps


def _component(job: Job, step: str) -> Any:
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
    _declare(container, inputs | outputs, {})
    return dsl.container_component(container)


def _configure(task: dsl.PipelineTask, step: str, settings: KubeflowSettings) -> None:
    is_check = step in checks.EXIT_STATUS
    cpu, memory = (CHECK_CPU, CHECK_MEMORY) if is_check else (settings.cpu, settings.memory)
    task.set_cpu_request(cpu).set_cpu_limit(cpu).set_memory_request(memory).set_memory_limit(memory)
    task.set_caching_options(False)  # Kubeflow's cache sees paths, not their contents; TFX's decides
    if settings.retries:  # a check fails on purpose, so it gets only the one retry that outlasts an eviction
        task.set_retry(1 if is_check else settings.retries, **BACKOFF)
    if settings.gpus and step.endswith("_trainer"):
        task.set_accelerator_type(settings.gpu_resource).set_accelerator_limit(settings.gpus)
    kubernetes.mount_pvc(task, settings.volume, settings.mount_path)
    if settings.image_pull_secret:
        kubernetes.set_image_pull_secrets(task, [settings.image_pull_secret])
    for variable, source in settings.secrets.items():
        secret, key = source.split("/")
        kubernetes.use_secret_as_env(task, secret, {key: variable})


def _declare(function: Callable[..., Any], types: dict[str, Any], defaults: dict[str, str]) -> None:
    """kfp reads a component's inputs from its signature, and ours depend on the job."""
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    parameters = [inspect.Parameter(n, kind, annotation=t, default=defaults.get(n, empty)) for n, t in types.items()]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = types
