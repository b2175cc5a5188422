"""A text classifier from TFX's stock components: python run.py CSV_FOLDER OUT. Labels must be 0 and 1."""

import sys
from pathlib import Path

import tensorflow_model_analysis as tfma
from tfx import v1 as tfx

source, out = sys.argv[1:]
module, stock = str(Path(__file__).with_name("module.py")), tfx.components

reader = stock.CsvExampleGen(source)
examples = reader.outputs["examples"]
statistics = stock.StatisticsGen(examples)
schema = stock.SchemaGen(statistics.outputs["statistics"], infer_feature_shape=True)
validator = stock.ExampleValidator(statistics.outputs["statistics"], schema.outputs["schema"])
transform = stock.Transform(examples, schema.outputs["schema"], module_file=module)
trainer = stock.Trainer(
    examples=transform.outputs["transformed_examples"],
    transform_graph=transform.outputs["transform_graph"],
    module_file=module,
)
floor = tfma.MetricThreshold(value_threshold=tfma.GenericValueThreshold(lower_bound={"value": 0.4}))
judging = tfma.EvalConfig(
    model_specs=[tfma.ModelSpec(label_key="label")],
    slicing_specs=[tfma.SlicingSpec()],
    metrics_specs=[tfma.MetricsSpec(metrics=[tfma.MetricConfig(class_name="BinaryAccuracy", threshold=floor)])],
)
evaluator = stock.Evaluator(examples, trainer.outputs["model"], eval_config=judging)
destination = tfx.proto.PushDestination(filesystem={"base_directory": f"{out}/serving"})
pusher = stock.Pusher(trainer.outputs["model"], evaluator.outputs["blessing"], push_destination=destination)

pipeline = tfx.dsl.Pipeline(
    "stock",
    f"{out}/artifacts",
    tfx.orchestration.metadata.sqlite_metadata_connection_config(f"{out}/metadata.sqlite"),
    [reader, statistics, schema, validator, transform, trainer, evaluator, pusher],
    beam_pipeline_args=["--runner=FnApiRunner", "--sdk_container_image=unused"],
)
tfx.orchestration.LocalDagRunner().run(pipeline)
