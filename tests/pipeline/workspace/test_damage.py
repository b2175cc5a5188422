"""Each kind of damage to a workspace has a way out."""

import json
import sqlite3
from contextlib import closing

import pytest

from textmill.pipeline.workspace.database import DamagedDatabaseError, connect
from textmill.pipeline.workspace.layout import Workspace
from textmill.pipeline.workspace.repair import repair
from textmill.serving.store import Record, Store


def rerun(trained, out, cli):
    result = json.loads(cli(*trained.command, "--out", out, "--json").stdout)
    return [name for name, step in result["steps"].items() if not step["cached"]]


def overwrite(file, start, length):
    with file.open("r+b") as stream:
        stream.seek(start)
        stream.write(b"\xff" * length)


def drop_table(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("DROP TABLE Event")


DAMAGE = {
    "header": lambda file: overwrite(file, 0, 100),
    "a late page": lambda file: overwrite(file, file.stat().st_size - 4096, 4096),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:20_000]),
    "a garbled record": lambda file: file.write_bytes(file.read_bytes().replace(b'"reasons"', b"\xff" * 9)),
    "a zeroed record": lambda file: file.write_bytes(file.read_bytes().replace(b'"reasons"', bytes(9))),
    "a table lost": drop_table,
}


def test_a_step_that_has_lost_a_file_is_run_again(trained, trained_copy, cli):
    (trained_copy / "artifacts/text_ingest/examples/1/.DS_Store").write_text("harmless")
    next(trained_copy.glob("artifacts/classifier_trainer/model/*/Format-Serving/variables/*.index")).unlink()
    assert rerun(trained, trained_copy, cli) == ["classifier_trainer", "evaluator", "pusher"]


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_database_is_noticed_and_set_aside(damage, trained_copy):
    workspace = Workspace(trained_copy)
    damage(workspace.metadata)
    with pytest.raises(DamagedDatabaseError):
        connect(workspace)
    assert repair(workspace).exists()
    assert connect(workspace).get_executions() == workspace.step_outputs() == []


def test_every_verb_names_the_remedy_for_a_damaged_database_and_it_works(trained, trained_copy, cli):
    DAMAGE["a late page"](trained_copy / "metadata.sqlite")
    for words in (["runs"], ["clean"], ["audit"], [*trained.command, "--out"]):
        assert f"textmill repair {trained_copy}" in cli(*words, trained_copy, status=2).stderr
    cli("repair", trained_copy)
    assert json.loads(cli("runs", trained_copy, "--json").stdout)["served"]["classifier"]["version"] == 1
    assert rerun(trained, trained_copy, cli) == list(trained.result["steps"])


def test_a_new_database_does_not_write_into_the_folders_of_a_deleted_one(trained_copy):
    workspace = Workspace(trained_copy)
    workspace.metadata.unlink()
    assert repair(workspace) is None and workspace.step_outputs() == []


def test_a_sound_database_is_left_alone(trained_copy):
    workspace = Workspace(trained_copy)
    models = list(trained_copy.glob("artifacts/*/model/*"))
    assert repair(workspace) is None and models and set(models) <= set(workspace.step_outputs())


def test_rollback_refuses_a_version_that_does_not_load(trained_copy, cli):
    store = Store(trained_copy, "classifier")
    first = store.served()
    store.publish(Record(), lambda export, _: (export / "saved_model.pb").touch())
    assert json.loads(cli("rollback", trained_copy, "--json").stdout)["restored_from"] == 1
    store.release()
    next(first.path.glob("variables/*.data*")).write_bytes(b"")
    assert "Version 1 of the classifier does not load" in cli("rollback", trained_copy, 1, status=2).stderr
    assert (store.served().number, store.held) == (3, False)
