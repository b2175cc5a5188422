"""The ingest step in a real workspace, where the served version's labels reach it through the graph and the cache."""

import shutil

from textmill.formats.records.manifest import Manifest
from textmill.formats.records.profile import DataProfile
from textmill.pipeline import make_job
from textmill.pipeline.runner.nodes import CompiledRun
from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from textmill.serving.store import Store


def test_publishing_reruns_the_step_only_to_keep_a_spelling(trained, reviews, write_table, tmp_path):
    workspace = Workspace.create(tmp_path / "out")
    served_labels = Manifest.read(Store(trained.out, "classifier").served().path).labels
    same = write_table(tmp_path / "same.csv", reviews(60))
    shouted = write_table(tmp_path / "shouted.csv", [(text, label.upper()) for text, label in reviews(60)])

    def ingest(data, run_id):
        CompiledRun(make_job("train", workspace.root, None, data=data), run_id, ["text_ingest"]).run("text_ingest")
        step = History(workspace).step(run_id, "text_ingest")
        return step.cached, list(DataProfile.read(step.outputs["examples"].uri).labels["train"])

    assert ingest(same, "1") == (False, served_labels)
    assert ingest(shouted, "2") == (False, [label.upper() for label in served_labels])
    shutil.copytree(trained.out / "serving", workspace.root / "serving", dirs_exist_ok=True)
    assert ingest(same, "3") == (True, served_labels)
    assert ingest(shouted, "4") == (False, served_labels)
    assert ingest(shouted, "5") == (True, served_labels)
