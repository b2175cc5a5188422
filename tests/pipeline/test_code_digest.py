import shutil

from textmill.components import classifier_trainer
from textmill.pipeline import code_digest


def test_edited_code_changes_the_key_of_the_steps_that_run_it(tmp_path, monkeypatch):
    for folder in ("components", "config", "formats", "models", "transforms"):
        shutil.copytree(code_digest.ROOT / folder, tmp_path / folder)
    monkeypatch.setattr(code_digest, "ROOT", tmp_path)
    steps = ["components.text_ingest", "components.transform", classifier_trainer.__name__.removeprefix("textmill.")]

    def changed_by_editing(file):
        before = list(map(code_digest.code_digest, steps))
        (tmp_path / file).write_text((tmp_path / file).read_text() + "EDITED = True\n")
        return [old != code_digest.code_digest(step) for old, step in zip(before, steps, strict=True)]

    assert changed_by_editing("transforms/preprocessing.py") == [False, True, False]
    assert changed_by_editing("models/classifiers/networks/cnn.py") == [False, False, True]
