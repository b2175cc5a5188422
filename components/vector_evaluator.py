"""The component that judges new word vectors beside the served ones."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelBlessing
from tfx.utils import path_utils

from ..config.sections.word2vec import Word2VecSettings
from ..serving import probe
from ..serving.store import Store
from .gate.vectors import Export, judge
from .io.blessing import write_verdict


@component
def VectorEvaluator(
    model: InputArtifact[Model],
    blessing: OutputArtifact[ModelBlessing],
    workspace: Parameter[str],
    settings: Parameter[str],
    run_id: Parameter[str],
) -> None:
    """`run_id` keeps the verdict out of the cache, as what is served may have changed."""
    export = Path(path_utils.serving_model_dir(model.uri))
    served = Store(Path(workspace), "embeddings").served()
    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe.failure, export)
        baseline = Export.read(served.path) if served else None
        verdict = judge(Export.read(export), baseline, Word2VecSettings.model_validate_json(settings))
    verdict.served_version = served.number if served else None
    if failure := probing.result():
        verdict.reasons.append(f"The export cannot be served: {failure}.")
        verdict.broken = True
    write_verdict(blessing, verdict)
