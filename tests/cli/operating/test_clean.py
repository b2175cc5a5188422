def test_a_workspace_of_a_later_format_is_left_alone(cli, tmp_path):
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    assert "Upgrade textmill" in cli("clean", tmp_path, status=2).stderr
