"""The component that judges new word vectors beside the served ones."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelBlessing

from ..config.sections.word2vec import Word2VecSettings
from ..serving.store import Store
from .gate.loading import candidate_failure
from .gate.vectors import judge_export
from .io.artifacts import export_folder
from .io.blessing import write_verdict


@component
def VectorEvaluator(
    model: InputArtifact[Model],
    blessing: OutputArtifact[ModelBlessing],
    workspace: Parameter[str],
    settings: Parameter[str],
    run_id: Parameter[str],
) -> None:
    """Judge word vectors against those that `workspace` serves, and bless them if they may take their place.

    `settings` is Word2VecSettings as JSON. `run_id` must be new for each run, so that no verdict is cached.
    """
    export, options = export_folder(model), Word2VecSettings.model_validate_json(settings)
    served = Store(Path(workspace), "embeddings").served()
    with ThreadPoolExecutor(1) as pool:
        failure = pool.submit(candidate_failure, export, served)
        verdict = judge_export(export, served, options)
    if problem := failure.result():
        verdict.reasons.append(f"The export cannot be served: {problem}.")
        verdict.broken = True
    write_verdict(blessing, verdict)
