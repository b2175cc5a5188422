"""What comes before a run's first step, whichever runner starts it."""

from collections.abc import Collection
from pathlib import Path

from tfx.dsl.compiler.compiler import Compiler
from tfx.orchestration.metadata import Metadata
from tfx.orchestration.pipeline import Pipeline

from ...config.errors import InputError
from ...config.job import Job
from ...models.encoders.sources import local_folder
from ..beam_options import shared_folder
from ..preflight import vector_file
from ..workspace import privacy
from ..workspace.database import connect
from ..workspace.history import Step
from ..workspace.layout import Workspace
from ..workspace.repair import settle
from ..workspace.request import RunRequest
from .reuse import StepCache


def prepare_workspace(job: Job, steps: Collection[str]) -> None:
    """Make the workspace point at itself, and close it to those who cannot read the sources of these `steps`."""
    workspace = Workspace(job.out)
    database = connect(workspace, create=True)
    destinations = [workspace.root]
    if shared := shared_folder(workspace, job.settings.runtime.artifact_root):
        destinations.append(_make_shared_folder(shared))
    readers = privacy.readers_of_sources(_sources_read_by(job, steps), destinations)
    privacy.restrict_workspace(workspace, readers)
    if shared:
        privacy.restrict(shared, readers)
    settle(workspace, database)


def prepare_for_any_runner(job: Job, pipeline: Pipeline) -> None:
    """Prepare the workspace and every node at once, for a runner that will not call back between nodes."""
    compiled = Compiler().compile(pipeline)
    nodes = {node.pipeline_node.node_info.id: node.pipeline_node for node in compiled.nodes}
    prepare_workspace(job, nodes)
    reused: dict[str, Step] = {}
    with Metadata(pipeline.metadata_connection_config) as connection:
        cache = StepCache(compiled, connection, Workspace(job.out), RunRequest.of(job))
        for name, node in nodes.items():
            if step := cache.offer(node, reused):
                reused[name] = step


def _sources_read_by(job: Job, steps: Collection[str]) -> list[str]:
    sources: list[str | None] = []
    if "text_ingest" in steps:
        sources += [job.data, job.test, job.validation]
    if "corpus_ingest" in steps:
        sources.append(job.corpus or job.data)
    if "unlabelled_ingest" in steps:
        sources.append(job.unlabelled)
    if "vector_ingest" in steps and job.vectors:
        sources.append(vector_file(job.vectors))
    if "earlier_ingest" in steps and job.start_from:
        sources.append(vector_file(job.start_from))
    if "encoder_ingest" in steps and (folder := local_folder(job.settings.encoder.name or "")):
        sources.append(str(folder))
    return [source for source in sources if source]


def _make_shared_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot use runtime.artifact_root ({folder.parent}): {error.strerror}. Name a folder you may write to."
        ) from None
    return folder
