"""textmill's components in a TFX pipeline of your own, which ends in TFX's stock Pusher.

python own_pipeline.py DATA FOLDER
"""

import sys
import uuid
from pathlib import Path

from tfx import v1 as tfx

from textmill.components.evaluator import Evaluator
from textmill.components.text_ingest import TextIngest
from textmill.components.transform import TextTransform
from textmill.formats.sources import fingerprint


def make_pipeline(data: str, folder: Path) -> tfx.dsl.Pipeline:
    ingest = TextIngest(data=data, settings="{}", fingerprint=fingerprint(data))
    examples = ingest.outputs["examples"]
    transform = TextTransform(examples, ingest.outputs["schema"], {"text": {}, "tokenizer": "word", "ngrams": True})
    trainer = tfx.components.Trainer(
        examples=transform.outputs["transformed_examples"],
        transform_graph=transform.outputs["transform_graph"],
        run_fn="textmill.components.classifier_trainer.run_fn",
        eval_args=tfx.proto.EvalArgs(splits=["validation"]),
        custom_config={
            "classifier": {"model": "ngram"},
            "seed": 0,
            "cpu_devices": 1,
            "code": "1",  # change it to retrain despite the cache
            "tensorboard": str(folder / "tensorboard"),
            "checkpoints": str(folder / "checkpoints"),
        },
    )
    evaluator = Evaluator(examples, trainer.outputs["model"], str(folder), settings="{}", run_id=uuid.uuid4().hex)
    destination = tfx.proto.PushDestination(filesystem={"base_directory": str(folder / "serving/classifier")})
    pusher = tfx.components.Pusher(
        trainer.outputs["model"], evaluator.outputs["blessing"], push_destination=destination
    )
    return tfx.dsl.Pipeline(
        "mine",
        str(folder / "artifacts"),
        tfx.orchestration.metadata.sqlite_metadata_connection_config(str(folder / "metadata.sqlite")),
        [ingest, transform, trainer, evaluator, pusher],
        enable_cache=True,
        beam_pipeline_args=["--runner=FnApiRunner", "--sdk_container_image=unused"],
    )


if __name__ == "__main__":
    tfx.orchestration.LocalDagRunner().run(make_pipeline(sys.argv[1], Path(sys.argv[2]).resolve()))
