import errno
import tempfile
import threading
from pathlib import Path
from unittest import mock

import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from textmill.config.errors import InputError
from textmill.serving import probe
from textmill.serving.store import Record, Store


def publish(store, content, before_variables=lambda: None):
    def fill(export, _):
        (export / "saved_model.pb").write_text(content)
        before_variables()
        (export / "variables").write_text(content)

    return store.publish(Record(), fill)


def served(store):
    return (store.served().path / "variables").read_text()


@pytest.fixture(autouse=True, scope="module")
def made_up_exports_load():
    """These exports are not SavedModels. One counts as loading while it has its variables."""
    with mock.patch.object(
        probe, "failure", lambda export: None if (export / "variables").exists() else "no variables"
    ):
        yield


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / 'my "модели"', "classifier")


def test_a_push_that_fails_halfway_leaves_no_trace_and_the_next_succeeds(store):
    def disk_full():
        assert [path.name for path in store.folder.iterdir()] == ["1"]
        raise OSError(errno.ENOSPC, "No space left on device")

    publish(store, "one")
    with pytest.raises(OSError, match="No space"):
        publish(store, "two", disk_full)
    assert served(store) == "one"
    assert sorted(path.name for path in store.folder.parent.iterdir()) == [
        "classifier",
        "models.config",
        "portable.config",
    ]
    assert publish(store, "three").number == 2


def test_a_polling_reader_sees_only_whole_versions(store):
    publish(store, "0")
    pushing = threading.Thread(target=lambda: [publish(store, str(n)) for n in range(1, 21)])
    pushing.start()
    while pushing.is_alive():
        assert all(
            (version / "variables").read_text() == str(int(version.name) - 1) for version in store.folder.iterdir()
        )
    assert served(store) == "20"


def test_tf_serving_can_parse_the_config(store):
    publish(store, "one")
    publish(Store(store.workspace, "embeddings"), "vectors")
    config = text_format.Parse((store.folder.parent / "models.config").read_text(), ModelServerConfig())
    assert {model.name: model.base_path for model in config.model_config_list.config} == {
        kind: str(store.folder.parent / kind) for kind in ("classifier", "embeddings")
    }


def test_rollbacks_step_back_under_higher_numbers_and_hold(store):
    for content in ("one", "two", "three"):
        publish(store, content)
    assert (store.rollback().number, served(store), store.held) == (4, "two", True)
    assert (store.rollback().number, served(store)) == (5, "one")
    with pytest.raises(InputError, match="no classifier before version 1"):
        store.rollback()
    assert (store.rollback(3).origin, served(store)) == (3, "three")
    store.release()
    assert not store.held


def test_a_rollback_to_a_version_that_does_not_load_changes_nothing(store):
    first, *_ = [publish(store, content) for content in ("one", "two", "three")]
    (first.path / "variables").unlink()
    with pytest.raises(InputError, match=r"Version 1 .* does not load: no variables.*another version \(2, 3\)"):
        store.rollback(1)
    assert (store.served().number, store.held) == (3, False)


def test_a_rollback_gets_away_from_a_damaged_copy_and_a_damaged_record(store):
    for content in ("one", "two"):
        publish(store, content)
    copy = store.rollback()
    (copy.path / "variables").unlink()
    assert (store.rollback(1).number, served(store)) == (4, "one")
    (store.served().private / "record.json").write_text("{")
    assert (store.rollback(2).number, served(store)) == (5, "two")


def test_a_rollback_needs_the_vectors_of_embeddings(tmp_path):
    store = Store(tmp_path, "embeddings")
    for content in ("one", "two"):
        publish(store, content)
    with pytest.raises(InputError, match=r"word vectors .* are missing"):
        store.rollback()


def test_an_export_is_published_with_the_modes_of_new_files(store, tmp_path):
    def fill(export, _):
        (export / "variables").mkdir(mode=0o700)
        (export / "variables/data").touch(mode=0o600)
        export.chmod(0o700)

    export = store.publish(Record(), fill).path
    assert export.stat().st_mode == (export / "variables").stat().st_mode == store.folder.stat().st_mode
    assert (export / "variables/data").stat().st_mode == (store.folder.parent / "models.config").stat().st_mode


@given(st.lists(st.none() | st.integers(1, 6)))
def test_the_highest_version_is_always_the_one_last_asked_for(actions):
    with tempfile.TemporaryDirectory() as folder:
        store, contents = Store(Path(folder), "classifier"), {}
        for place, number in enumerate(actions):
            if number is None:
                contents[publish(store, str(place)).number] = expected = str(place)
            elif number in contents:
                contents[store.rollback(number).number] = expected = contents[number]
            else:
                with pytest.raises(InputError):
                    store.rollback(number)
                continue
            assert served(store) == expected
