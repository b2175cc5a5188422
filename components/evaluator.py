"""The classifier's Evaluator: scores the export beside the served version, and writes a verdict."""

import functools
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import confusion_matrix
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.dsl.io import fileio
from tfx.types import Artifact, BaseChannel, Channel, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ComponentSpec, ExecutionParameter
from tfx.utils import io_utils

from ..config.sections.gate import GateSettings
from ..formats.records.profile import DataProfile
from ..formats.records.verdict import Verdict
from ..serving.store import Store
from .gate import scoring
from .gate.judgement import DIGESTS, Judgement
from .gate.probes import Probes
from .io import tfma_output
from .io.artifacts import export_folder, read_table, split_files
from .io.blessing import PRIVATE, write_verdict
from .io.worker_store import WorkerStore

SAMPLE_CHARACTERS = 500_000
MISTAKES, CONFUSED_CLASSES, SLICE_VALUES = 20, 200, 100
Artifacts = dict[str, list[Artifact]]


class Executor(BaseBeamExecutor):
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        (examples,), (model,) = input_dict["examples"], input_dict["model"]
        (evaluation,), (blessing,) = output_dict["evaluation"], output_dict["blessing"]
        export, files = export_folder(model), split_files(examples, "test")
        served = Store(Path(exec_properties["workspace"]), "classifier").served()
        score = functools.partial(
            scoring.score,
            files=files,
            cache=f"{evaluation.uri.rsplit('/', 2)[0]}/answers",
            make_pipeline=self._make_beam_pipeline,
            exchange=WorkerStore.of(self._beam_pipeline_args),
        )
        with ThreadPoolExecutor(2) as pool:
            probes = Probes(pool, export, served.path if served else None)
            try:
                judgement = Judgement(
                    export,
                    pa.concat_tables(map(_without_text, files)),
                    _sample(files[0]),
                    DataProfile.read(examples.uri),
                    GateSettings.model_validate_json(exec_properties["settings"]),
                    score,
                    probes.failure,
                )
                verdict = judgement.verdict(served)
            except Exception:
                if not probes.failure(export):  # else the probe says better what is wrong
                    raise
        if problem := probes.failure(export):
            reason = f"The export does not load and answer in a fresh process: {problem}."
            verdict = Verdict(reasons=[reason], broken=True)
        write_verdict(blessing, verdict)
        if not verdict.broken:
            tfma_output.write_metrics(evaluation.uri, dict(_sliced_metrics(judgement, verdict)))
            io_utils.write_string_file(f"{evaluation.uri}/details.json", json.dumps(_details(judgement, files)))
            _keep_digests(examples, blessing)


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
    """`settings` is GateSettings as JSON. `run_id` must be new for each run, so that no verdict is cached."""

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


def _without_text(path: str) -> pa.Table:
    rows = read_table(path)
    return rows.append_column("length", pc.utf8_length(rows["text"])).drop_columns(["text"])


def _sample(path: str) -> list[str]:
    texts = read_table(path, ["text"])["text"]
    return texts[: np.searchsorted(pc.utf8_length(texts).to_numpy().cumsum(), SAMPLE_CHARACTERS) + 1].to_pylist()


def _keep_digests(examples: Artifact, blessing: Artifact) -> None:
    files = split_files(examples, "train") + split_files(examples, "validation")
    fileio.makedirs(f"{blessing.uri}/{PRIVATE}")
    with fileio.open(f"{blessing.uri}/{PRIVATE}/{DIGESTS}", "wb") as file:
        np.save(file, np.concatenate([read_table(path, ["digest"])["digest"].to_numpy() for path in files]))


def _sliced_metrics(judgement: Judgement, verdict: Verdict) -> Iterator[tuple[tfma_output.Slice, dict[str, float]]]:
    test, outcomes = judgement.test, judgement.outcomes
    yield None, {**verdict.metrics, "rows": len(test)}
    for label, scores in outcomes.per_class().items():
        yield ("label", label), scores
    digits = np.log10(np.maximum(test["length"].to_numpy(), 1)).astype(int)
    columns = {"length": np.array([f"{10**n} to {10 ** (n + 1) - 1}" for n in range(10)])[digits]}
    columns |= {name: test[f"column:{name}"].to_numpy() for name in judgement.settings.columns}
    for name, cells in columns.items():
        values, counts = np.unique(cells, return_counts=True)
        for value in values[np.argsort(-counts)[:SLICE_VALUES]]:
            part = outcomes.where(cells == value)
            yield (name, str(value)), {**part.metrics(judgement.manifest.multi_label), "rows": len(part)}


def _details(judgement: Judgement, files: list[str]) -> dict[str, Any]:
    """What the report shows."""
    outcomes = judgement.outcomes
    wrong = np.flatnonzero(~outcomes.top_is_right)
    worst = wrong[np.argsort(-outcomes.confidence[wrong])[:MISTAKES]]
    mistakes = judgement.test.select(["labels", "file", "line", "digest"]).take(worst).to_pylist()
    wanted = pc.field("digest").isin(judgement.test["digest"].take(worst).combine_chunks())
    found = (read_table(path, ["digest", "text"]).filter(wanted).to_pylist() for path in files)
    texts = {row["digest"]: row["text"] for rows in found for row in rows}
    for mistake, row in zip(mistakes, worst, strict=True):
        mistake["text"] = texts[mistake.pop("digest")][:600]
        mistake.update(answer=outcomes.labels[outcomes.top[row]], confidence=float(outcomes.confidence[row]))
    details = {
        "labels": outcomes.labels,
        "per_class": outcomes.per_class(),
        "calibration": [column.tolist() for column in outcomes.calibration()],
        "mistakes": mistakes,
    }
    if not judgement.manifest.multi_label and len(outcomes.labels) <= CONFUSED_CLASSES:
        counts = confusion_matrix(outcomes.truth.argmax(1), outcomes.top, labels=range(len(outcomes.labels)))
        details["confusion"] = counts.tolist()
    return details
