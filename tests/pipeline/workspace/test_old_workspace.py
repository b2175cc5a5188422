import json
import os
from pathlib import Path

import pytest

OLD = os.environ.get("TEXTMILL_OLD_WORKSPACE")


def test_a_workspace_of_a_later_format_is_left_alone(cli, tmp_path):
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    assert "Upgrade textmill" in cli("clean", tmp_path, status=2).stderr


@pytest.mark.skipif(not OLD, reason="needs a workspace from scripts/build-workspace")
def test_a_workspace_of_an_earlier_commit_opens_whole(cli):
    listed = json.loads(cli("runs", OLD, "--json").stdout)
    assert [run["verb"] for run in listed["runs"][:3]] == ["embed", "train", "train"]
    assert listed["served"]["classifier"] == {"version": 3, "restored_from": 1, "held": True}
    for version in Path(OLD).glob("serving/classifier/*"):
        assert cli("predict", version, "one three five").stdout.startswith("odd")
    assert "three" in cli("neighbors", OLD, "one").stdout
    result = json.loads(cli("train", Path(OLD).parent / "table.csv", "--out", OLD, "--json").stdout)
    assert (result["blessed"], result["outcome"], result["version"]) == (True, "held", 3)
