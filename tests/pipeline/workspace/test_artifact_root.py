"""`runtime.artifact_root` as a folder that Beam's workers share with the pipeline's process."""

from textmill.serving import load


def files_in(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_workers_use_the_shared_folder_and_the_workspace_keeps_everything(reviews, write_table, train_here, tmp_path):
    data, out, shared = write_table(tmp_path / "data.csv", reviews(300)), tmp_path / "out", tmp_path / "shared"
    settings = {"classifier": {"model": "ngram", "epochs": 4, "refit": False}, "runtime.artifact_root": str(shared)}
    assert train_here(data, out, settings).outcome == "published"

    (mirror,) = shared.iterdir()
    for written_by_workers in ("text_ingest/examples", "transform/transformed_examples", "evaluator/answers"):
        copies = files_in(mirror / "artifacts" / written_by_workers)
        assert copies and copies == files_in(out / "artifacts" / written_by_workers)
    assert load(out).predict(["a gorgeous, witty film"])[0]["label"] == "pos"
