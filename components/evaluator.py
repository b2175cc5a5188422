"""The classifier's Evaluator: scores the export beside the served version, and writes a verdict."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.dsl.io import fileio
from tfx.types import BaseChannel, Channel, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ComponentSpec, ExecutionParameter

from ..config.sections.gate import GateSettings
from ..formats.records.profile import DataProfile
from ..formats.records.verdict import Verdict
from ..serving.store import Store
from .gate.candidate import Candidate
from .gate.judgement import judge
from .gate.labelled_data import LabelledData
from .gate.loading import candidate_failure
from .gate.scoring import Scorer
from .gate.served import keep_for_later_runs
from .io.artifacts import Artifacts, export_folder, split_files
from .io.blessing import PRIVATE, write_verdict
from .io.evaluation_files import write_evaluation
from .io.worker_store import WorkerStore


class Executor(BaseBeamExecutor):
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        (examples,), (model,) = input_dict["examples"], input_dict["model"]
        (evaluation,), (blessing,) = output_dict["evaluation"], output_dict["blessing"]
        settings = GateSettings.model_validate_json(exec_properties["settings"])
        served = Store(Path(exec_properties["workspace"]), "classifier").served()
        training_files = split_files(examples, "train") + split_files(examples, "validation")
        data = LabelledData(DataProfile.read(examples.uri), split_files(examples, "test"), training_files)
        node_folder = evaluation.uri.rsplit("/", 2)[0]
        scorer = Scorer(f"{node_folder}/answers", self._make_beam_pipeline, WorkerStore.of(self._beam_pipeline_args))
        candidate = Candidate(export_folder(model), data, scorer, json.loads(exec_properties["recipe"]))

        with ThreadPoolExecutor(1) as pool:
            failure = pool.submit(candidate_failure, candidate.export, served)
            try:
                verdict = judge(candidate, served, settings)
            except Exception:
                if not failure.result():  # else that says better what is wrong
                    raise
        if problem := failure.result():
            reason = f"The export does not load and answer in a fresh process: {problem}."
            verdict = Verdict(reasons=[reason], broken=True)
        write_verdict(blessing, verdict)
        if not verdict.broken:
            write_evaluation(evaluation.uri, candidate, verdict, settings.columns)
            fileio.makedirs(f"{blessing.uri}/{PRIVATE}")
            keep_for_later_runs(f"{blessing.uri}/{PRIVATE}", candidate, served)


class Spec(ComponentSpec):
    PARAMETERS = {name: ExecutionParameter(type=str) for name in ("workspace", "settings", "run_id", "recipe")}  # noqa: RUF012
    INPUTS = {  # noqa: RUF012
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "model": ChannelParameter(type=standard_artifacts.Model),
    }
    OUTPUTS = {  # noqa: RUF012
        "evaluation": ChannelParameter(type=standard_artifacts.ModelEvaluation),
        "blessing": ChannelParameter(type=standard_artifacts.ModelBlessing),
    }


class Evaluator(BaseBeamComponent):
    """Judges a classifier against the one that `workspace` serves, and blesses it if it may take that one's place.

    `settings` is GateSettings as JSON. `run_id` must be new for each run, so that no verdict is cached. `recipe` is a
    JSON object of whatever shaped the model and is not in its manifest; a change to it counts as a change of settings.
    """

    SPEC_CLASS = Spec
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(
        self, examples: BaseChannel, model: BaseChannel, workspace: str, settings: str, run_id: str, recipe: str = "{}"
    ) -> None:
        outputs = {name: Channel(type=parameter.type) for name, parameter in Spec.OUTPUTS.items()}
        super().__init__(
            Spec(
                examples=examples,
                model=model,
                workspace=workspace,
                settings=settings,
                run_id=run_id,
                recipe=recipe,
                **outputs,
            )
        )
