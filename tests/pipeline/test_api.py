"""The Python API and the examples that use it."""

import logging
import os
import runpy
from pathlib import Path

import pandas as pd
import pytest
from tfx.orchestration.local.local_dag_runner import LocalDagRunner

from textmill import pipeline, serving

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.usefixtures("warm_children")


def test_a_data_frame_trains_the_users_own_model_on_word2vec_and_leaves_the_process_as_it_was(
    reviews, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(EXAMPLES)
    before, events = (dict(os.environ), logging.root.level, list(logging.root.handlers)), []
    frame = pd.DataFrame(reviews(600), columns=["review", "category"])
    settings = {"word2vec": {"dim": 8, "epochs": 20}, "classifier.learning_rate": 0.01}
    result = pipeline.train(
        frame, tmp_path, model="own_model:build", vectors="word2vec", settings=settings, listener=events.append
    )

    assert (dict(os.environ), logging.root.level, logging.root.handlers) == before
    assert (result.outcome, result.model) == ("published", "own_model:build") and result.metrics["accuracy"] > 0.9
    assert [event["step"] for event in events if event["kind"] == "finish"] == list(result.steps)
    assert "word2vec_trainer" in result.steps and not (tmp_path / "serving/embeddings").exists()
    classifier = serving.load(tmp_path)
    assert [answer["label"] for answer in classifier.predict(["so dull", "so witty"])] == ["neg", "pos"]
    for bad, advice in [(float("nan"), "Text 2 is nan, not a string"), ("caf\udce9", "Text 2 is not UTF-8")]:
        with pytest.raises(pipeline.InputError, match=advice):
            classifier.predict(["so dull", bad])


def test_bad_input_raises(tmp_path):
    with pytest.raises(pipeline.InputError, match="Did you mean `dim`"):
        pipeline.embed("corpus.txt", tmp_path, settings={"word2vec.dims": 5})


def test_the_tfx_pipeline_holds_only_the_nodes_that_the_job_needs(reviews, write_table, tmp_path):
    job = pipeline.make_job("train", tmp_path / "out", data=write_table(tmp_path / "data.csv", reviews(50)))
    nodes = [node.id for node in pipeline.tfx_pipeline(job, "first").components]
    assert nodes == ["text_ingest", "transform", "classifier_trainer", "evaluator", "pusher"]


def test_the_components_work_beside_stock_ones_on_a_few_dozen_sorted_rows(reviews, write_table, tmp_path):
    data = write_table(tmp_path / "data.csv", sorted(reviews(48), key=lambda row: row[1]))
    example = runpy.run_path(str(EXAMPLES / "own_pipeline.py"))  # a Path as its __file__ would trip `inspect`
    LocalDagRunner().run(example["make_pipeline"](str(data), tmp_path / "mine"))
    assert serving.load(tmp_path / "mine").predict(["a gorgeous, witty film"])[0]["label"] == "pos"
