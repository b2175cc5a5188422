"""The Tuner: searches for better settings, and hands them to the Trainer as TFX's HyperParameters artifact.

TFX's own Tuner needs a KerasTuner `fit` loop. This one has the same inputs and outputs, and runs textmill's trainer.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from tfx.components.trainer.fn_args_utils import FnArgs, get_common_fn_args
from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.proto.trainer_pb2 import EvalArgs, TrainArgs
from tfx.types import BaseChannel, Channel
from tfx.types.component_spec import ExecutionParameter
from tfx.types.standard_artifacts import HyperParameters, TunerResults
from tfx.types.standard_component_specs import TunerSpec

from ..config.nodes import TunerConfig
from ..config.winner import Winner
from ..formats.records.profile import DataProfile
from ..formats.records.search import SearchRecord
from ..models import devices
from ..models.classifiers.networks.registry import with_all_keys
from ..models.classifiers.search.budget import Budget
from ..models.classifiers.training.trainer import NetworkTrainer
from ..transforms.feature_graph import FeatureGraph
from ..transforms.plan import FeaturePlan
from .classifier_trainer import open_builder, read_rows
from .io.artifacts import Artifacts, checkpoint_folder
from .io.hyperparameters import write_winner
from .io.trainer import MORE_CHANNELS, with_more_inputs


class Executor(BaseExecutor):
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        fn_args = get_common_fn_args(input_dict, with_more_inputs(input_dict, exec_properties))
        fn_args.transform_output = fn_args.transform_graph_path
        config = TunerConfig.model_validate(fn_args.custom_config)
        rows = DataProfile.read(fn_args.transform_output).rows["train"]
        served = exec_properties["served_winner"]
        winner = Winner.model_validate_json(served) if served else None
        if not winner or winner.search != config.search or winner.is_outgrown_by(rows):
            record, winner = _search(fn_args, config, rows)
            record.write(output_dict["tuner_results"][0].uri)
        write_winner(Path(output_dict["best_hyperparameters"][0].uri), winner)


def _search(fn_args: FnArgs, config: TunerConfig, training_rows: int) -> tuple[SearchRecord, Winner]:
    assert config.search.time
    budget = Budget(config.search.time)
    from ..models.classifiers.search.search import changes_for, search_settings  # other runs need not import Optuna

    graph, folder = fn_args.transform_output, checkpoint_folder(fn_args)
    plan, strategy = FeaturePlan.read(graph), devices.mirrored_strategy(config.cpu_devices)
    builder = open_builder(config, plan, graph, FeatureGraph(graph, plan.pad_ids), fn_args.base_model)
    rows, validation = (read_rows(files, builder.task.labels) for files in (fn_args.train_files, fn_args.eval_files))
    trainer = NetworkTrainer(builder, strategy, folder)
    record = search_settings(
        trainer, config.classifier, config.search, rows, validation, config.cross_validates, budget
    )
    shutil.rmtree(folder)
    return record, Winner(
        changes=changes_for(record, config.classifier),
        start=with_all_keys(config.classifier),
        search=config.search.model_copy(update={"reuse": True}),  # as the later runs that may use it will ask
        has_vectors=builder.has_vectors,
        rows=training_rows,
    )


class Spec(TunerSpec):
    PARAMETERS = TunerSpec.PARAMETERS | {"served_winner": ExecutionParameter(type=str)}
    INPUTS = TunerSpec.INPUTS | MORE_CHANNELS


class Tuner(BaseComponent):
    """Searches on a TextTransform's outputs, with any `base_model` of word vectors, `encoder` and `encodings`.

    If the served version's winner answers the same search, it passes that on instead.
    """

    SPEC_CLASS = Spec
    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(self, config: TunerConfig, served_winner: Winner | None = None, **inputs: BaseChannel | None) -> None:
        super().__init__(
            Spec(
                **inputs,
                train_args=TrainArgs(splits=["train"]),
                eval_args=EvalArgs(splits=["validation"]),
                custom_config=json.dumps(config.as_custom_config()),
                served_winner=served_winner.model_dump_json() if served_winner else "",
                best_hyperparameters=Channel(type=HyperParameters),
                tuner_results=Channel(type=TunerResults),
            )
        )
