"""The ingest components' executors for when workers write to `runtime.artifact_root`."""

from contextlib import ExitStack
from typing import Any

from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.types import Artifact

from ..corpus_ingest import CorpusIngest
from ..text_ingest import TextIngest
from ..vector_ingest import VectorIngest
from .worker_store import WorkerStore

Artifacts = dict[str, list[Artifact]]


class _WritesToStore(BaseBeamExecutor):
    """An ingest step can write to any address. Point its outputs at the store while it runs, then fetch them."""

    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        worker_store = WorkerStore.of(self._beam_pipeline_args)
        folders = {key: output.uri for key, (output,) in output_dict.items()}
        with ExitStack() as stack:
            for (output,) in output_dict.values():
                output.uri = stack.enter_context(worker_store.receiving(output.uri))
            super().Do(input_dict, output_dict, exec_properties)
        for key, (output,) in output_dict.items():  # by key, as TFX has swapped the artifacts for copies
            output.uri = folders[key]


class TextExecutor(_WritesToStore, TextIngest.EXECUTOR_SPEC.executor_class):  # type: ignore[name-defined]
    pass


class CorpusExecutor(_WritesToStore, CorpusIngest.EXECUTOR_SPEC.executor_class):  # type: ignore[name-defined]
    pass


class VectorExecutor(_WritesToStore, VectorIngest.EXECUTOR_SPEC.executor_class):  # type: ignore[name-defined]
    pass


EXECUTORS = {TextIngest: TextExecutor, CorpusIngest: CorpusExecutor, VectorIngest: VectorExecutor}
