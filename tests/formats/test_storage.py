import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from textmill.config.sections.data import DataSettings
from textmill.formats import storage
from textmill.formats.sources import fingerprint, open_corpus, read_rows
from textmill.pipeline.workspace.layout import Workspace


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"text,label\n{name},pos\n")


@pytest.mark.parametrize("out", [".", "model", "2024"])
@pytest.mark.parametrize("pattern", ["", "/*", "/**/*", "/**/*.csv"])
def test_a_workspace_inside_the_data_is_not_data(tmp_path, out, pattern):
    own = ["2024/b.csv", "a.csv", "other/logs/c.csv"]
    write(tmp_path, *own)
    source, before = f"{tmp_path}{pattern}", fingerprint(f"{tmp_path}{pattern}")
    root = Workspace.create(tmp_path / out).root
    write(root, "artifacts/1/rows.csv", "serving/1/x.json", "logs/run.log", "report.html", "metadata.sqlite-journal")
    assert fingerprint(source) == before
    assert [
        text for batch in read_rows(source, DataSettings(), labelled=True) for text in batch["text"].tolist()
    ] == own
    assert [part.table.file.name for part in open_corpus(source, DataSettings(), [])] == own


def test_files_in_a_workspace_can_still_be_named(tmp_path):
    write(Workspace.create(tmp_path).root, "demo/a.csv")
    for source in ("demo", "demo/a.csv", "demo/*.csv"):
        assert [file[1] for file in storage.list_files(f"{tmp_path}/{source}")] == ["a.csv"]


def test_a_data_file_may_have_the_markers_name(tmp_path):
    write(tmp_path, "logs/a.csv")
    (tmp_path / "workspace.json").write_text('{"text": "a desk", "label": "office", "format": "short"}')
    assert len(storage.list_files(str(tmp_path))) == 2


def test_beams_options_are_supplied_only_where_there_are_none(monkeypatch):
    """Beam has no public way to read them, so this also shows when its private attribute changes."""
    monkeypatch.setattr(FileSystems, "_pipeline_options", None)
    assert storage._file_systems("s3://bucket/key")._pipeline_options is not None
    FileSystems.set_options(options := PipelineOptions(["--s3_endpoint_url=http://127.0.0.1:9"]))
    assert storage._file_systems("s3://bucket/key")._pipeline_options is options
