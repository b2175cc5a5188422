"""TFX's Trainer with more inputs than its own, whose paths reach the `run_fn` in `custom_config`."""

import json
from typing import Any

from tfx.components.trainer.component import Trainer
from tfx.components.trainer.executor import GenericExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import BaseChannel
from tfx.types.component_spec import ChannelParameter
from tfx.types.standard_artifacts import Examples, Model
from tfx.types.standard_component_specs import TrainerSpec

from .artifacts import MORE_INPUTS, Artifacts

INPUT_TYPES = {"encoder": Model, "encodings": Examples, "teacher": Model, "taught": Examples}
MORE_CHANNELS = {name: ChannelParameter(kind, optional=True) for name, kind in INPUT_TYPES.items()}


def with_more_inputs(input_dict: Artifacts, exec_properties: dict[str, Any]) -> dict[str, Any]:
    """An executor's parameters, with the paths of those inputs in its `custom_config`."""
    paths = {name: input_dict[name][0].uri for name in INPUT_TYPES if input_dict.get(name)}
    config = json.loads(exec_properties["custom_config"]) | {MORE_INPUTS: paths}
    return exec_properties | {"custom_config": json.dumps(config)}


class WiderTrainerSpec(TrainerSpec):
    INPUTS = TrainerSpec.INPUTS | MORE_CHANNELS


class Executor(GenericExecutor):
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        super().Do(input_dict, output_dict, with_more_inputs(input_dict, exec_properties))


class WiderTrainer(Trainer):
    """Takes the Trainer's own arguments, and `more_inputs` of the kinds in `INPUT_TYPES`."""

    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(self, more_inputs: dict[str, BaseChannel], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.spec = WiderTrainerSpec(**self.inputs, **more_inputs, **self.exec_properties, **self.outputs)
