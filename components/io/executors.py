"""The executors that textmill's own graph gives to the steps that later runs may reuse.

Each does the work of its component's executor, and then records which files its outputs hold. TFX finds an executor by
its import path, so each needs a name here.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tfx.components.trainer.component import Trainer
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec, ExecutorClassSpec

from ..corpus_ingest import CorpusIngest
from ..earlier_ingest import EarlierIngest
from ..encode import Encode
from ..encoder_ingest import EncoderIngest
from ..teacher import Teacher
from ..text_ingest import TextIngest
from ..transform import CorpusTransform, TextTransform
from ..tuner import Tuner
from ..vector_ingest import VectorIngest
from .artifacts import Artifacts
from .inventory import INVENTORY, take_inventory
from .trainer import WiderTrainer
from .worker_store import WorkerStore


class _TakesInventory(BaseExecutor):
    """Notes each output's files on its artifact, so that a later run can tell whether any has gone."""

    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        super().Do(input_dict, output_dict, exec_properties)
        for (output,) in output_dict.values():
            output.set_string_custom_property(INVENTORY, take_inventory(Path(output.uri)))


class _WritesToStore(BaseBeamExecutor):
    """Points an ingest step's outputs at `runtime.artifact_root`, if there is one, and fetches them afterwards."""

    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        worker_store = WorkerStore.of(self._beam_pipeline_args)
        folders = {key: output.uri for key, (output,) in output_dict.items()}
        with ExitStack() as stack:
            for (output,) in output_dict.values():
                output.uri = stack.enter_context(worker_store.receiving(output.uri))
            super().Do(input_dict, output_dict, exec_properties)
        for key, (output,) in output_dict.items():  # by key, as TFX has swapped the artifacts for copies
            output.uri = folders[key]


def _executor_of(component: Any) -> Any:
    return component.EXECUTOR_SPEC.executor_class


class TextIngestExecutor(_TakesInventory, _WritesToStore, _executor_of(TextIngest)):  # type: ignore[misc]
    pass


class CorpusIngestExecutor(_TakesInventory, _WritesToStore, _executor_of(CorpusIngest)):  # type: ignore[misc]
    pass


class VectorIngestExecutor(_TakesInventory, _WritesToStore, _executor_of(VectorIngest)):  # type: ignore[misc]
    pass


class EarlierIngestExecutor(_TakesInventory, _executor_of(EarlierIngest)):  # type: ignore[misc]
    pass


class TextTransformExecutor(_TakesInventory, _executor_of(TextTransform)):  # type: ignore[misc]
    pass


class CorpusTransformExecutor(_TakesInventory, _executor_of(CorpusTransform)):  # type: ignore[misc]
    pass


class TrainerExecutor(_TakesInventory, _executor_of(Trainer)):  # type: ignore[misc]
    pass


class WiderTrainerExecutor(_TakesInventory, _executor_of(WiderTrainer)):  # type: ignore[misc]
    pass


class TunerExecutor(_TakesInventory, _executor_of(Tuner)):  # type: ignore[misc]
    pass


class EncoderIngestExecutor(_TakesInventory, _executor_of(EncoderIngest)):  # type: ignore[misc]
    pass


class EncodeExecutor(_TakesInventory, _executor_of(Encode)):  # type: ignore[misc]
    pass


class TeacherExecutor(_TakesInventory, _executor_of(Teacher)):  # type: ignore[misc]
    pass


def executor_spec(component: type) -> ExecutorClassSpec:
    """What a node of a reusable component runs."""
    executor = {
        TextIngest: TextIngestExecutor,
        CorpusIngest: CorpusIngestExecutor,
        VectorIngest: VectorIngestExecutor,
        EarlierIngest: EarlierIngestExecutor,
        TextTransform: TextTransformExecutor,
        CorpusTransform: CorpusTransformExecutor,
        Trainer: TrainerExecutor,
        WiderTrainer: WiderTrainerExecutor,
        Tuner: TunerExecutor,
        EncoderIngest: EncoderIngestExecutor,
        Encode: EncodeExecutor,
        Teacher: TeacherExecutor,
    }[component]
    return BeamExecutorSpec(executor) if issubclass(executor, BaseBeamExecutor) else ExecutorClassSpec(executor)
