"""Copies of the data are no more readable than their source."""

import os
import shutil
import stat
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill import pipeline
from textmill.pipeline.workspace.layout import Workspace
from textmill.pipeline.workspace.privacy import Readers, readers_of_sources, restrict

FOR_ANYONE = ("serving", "workspace.json", ".lock")


@pytest.fixture(scope="module", autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def public():
    """A folder that anyone can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes_of_data(out):
    paths = [path for path in out.rglob("*") if path.relative_to(out).parts[0] not in FOR_ANYONE]
    return {mode(path) for path in paths}


def test_one_private_source_closes_old_and_new_copies_but_not_the_models(trained, public, cli):
    out, shared = shutil.copytree(trained.out, public / "out"), public / "shared"
    for path in (out, *out.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    data, test = (Path(shutil.copy(file, public)) for file in (trained.data, trained.test))
    test.chmod(0o600)
    settings = ["--set", f"runtime.artifact_root={shared}", "--set", "classifier.epochs=1"]
    cli("train", data, "--test", test, "--model", "ngram", "--out", out, "--force", *settings)

    assert modes_of_data(out) == modes_of_data(shared) == {0o700, 0o600}
    assert (out / "serving/classifier/2").exists()
    assert {mode(path) for path in (out, *out.glob("serving/**/*"))} == {0o755, 0o644}


def test_the_folders_are_closed_before_any_step_runs_and_only_if_the_data_is(reviews, write_table, public):
    data, workspace = write_table(public / "data.csv", reviews(50)), Workspace(public / "out")

    def modes_once_prepared():
        pipeline.tfx_pipeline(pipeline.make_job("train", workspace.root, data=data), "run")
        return mode(workspace.artifacts), mode(workspace.metadata)

    assert modes_once_prepared() == (0o755, 0o644)
    data.chmod(0o640)
    assert modes_once_prepared() == (0o750, 0o640)
    data.chmod(0o644)
    assert modes_once_prepared() == (0o750, 0o640)


@pytest.mark.parametrize(("workspace_mode", "expected"), [(0o755, 0o700), (0o2775, 0o750)])
def test_a_data_frame_is_for_its_owner_or_a_shared_folders_group(workspace_mode, expected, reviews, public):
    public.chmod(workspace_mode)
    pipeline.make_job("train", public, data=pd.DataFrame(reviews(5), columns=["text", "label"]))
    assert mode(public / "artifacts") & 0o777 == expected


def test_a_group_that_shares_the_data_may_still_write(reviews, write_table, public):
    data, workspace = write_table(public / "data.csv", reviews(50)), Workspace(public / "out")
    data.chmod(0o640)
    usual = os.umask(0o002)
    try:
        pipeline.tfx_pipeline(pipeline.make_job("train", workspace.root, data=data), "run")
    finally:
        os.umask(usual)
    assert (mode(workspace.artifacts), mode(workspace.metadata)) == (0o770, 0o660)


def test_another_group_is_shut_out_and_links_are_not_followed(public):
    (copies := public / "copies").mkdir()
    (elsewhere := public / "elsewhere").touch()
    (copies / "link").symlink_to(elsewhere)
    restrict(copies, Readers(groups=frozenset([copies.stat().st_gid + 1])))
    assert (mode(copies), mode(elsewhere)) == (0o700, 0o644)


@given(
    st.lists(st.sampled_from([0o700, 0o750, 0o755, 0o711]), min_size=2, max_size=2),
    st.sampled_from([0o600, 0o640, 0o644]),
)
def test_a_copy_is_open_exactly_to_those_who_can_reach_and_read_the_source(folder_modes, file_mode):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        outer = Path(name)
        (inner := outer / "inner").mkdir()
        (inner / "open.txt").touch()
        (inner / "data.txt").touch(mode=file_mode)
        outer.chmod(folder_modes[0])
        inner.chmod(folder_modes[1])
        (copy := outer / "copy").touch()
        restrict(copy, readers_of_sources([str(inner)], []))
        may_pass = folder_modes[0] & folder_modes[1] & 0o111
        assert mode(copy) == file_mode & (0o200 | may_pass << 2)
