import json
import statistics
from pathlib import Path

import pytest
from tfx.components.util import examples_utils

from textmill.components import corpus_ingest
from textmill.components.ingest import passes, plan, spill_files, writing
from textmill.config.errors import InputError
from textmill.formats.splitting import SPLITS, text_digest


def reviews(count, start=0):
    return [(f"review {row}", "pos" if row % 2 else "neg") for row in range(start, start + count)]


def test_the_artifact_and_its_profile(ingest, table):
    result = ingest(data=table(sorted(reviews(2000), key=lambda row: row[1])))
    assert json.loads(result.examples.split_names) == list(SPLITS)
    assert examples_utils.get_payload_format_string(result.examples) == "FORMAT_PARQUET"
    assert {path.name for path in Path(result.examples.uri).iterdir()} == {
        "profile.json",
        *(f"Split-{split}" for split in SPLITS),
    }
    row = result.rows("test")[0]
    assert list(row) == ["text", "labels", "weight", "digest", "family", "file", "line"]
    assert (row["digest"], row["weight"]) == (text_digest(row["text"]), 1)
    assert Path(row["file"]).read_text().splitlines()[row["line"] - 1] == f"{row['text']},{row['labels'][0]}"

    profile, lengths = result.profile, list(map(len, result.column("train")))
    assert profile.rows == {**{split: len(result.rows(split)) for split in SPLITS}, "skipped": 0}
    assert sum(profile.rows.values()) == 2000
    assert 160 < profile.rows["test"] < 240
    assert profile.labels["train"]["pos"] == result.column("train", "labels").count(["pos"])
    assert (profile.mean_length, profile.median_length) == (statistics.mean(lengths), statistics.median(lengths))
    assert 35 < result.column("train", "labels")[:100].count(["pos"]) < 65  # though the file is sorted by label

    grown = ingest(data=table(reviews(3000), "grown.csv"))
    assert all(set(result.column(split)) < set(grown.column(split)) for split in SPLITS)


def test_output_depends_on_neither_input_order_nor_how_work_is_divided(ingest, table, monkeypatch):
    rows = [*reviews(600), ("review 1", "neg"), ("Review 1", "pos")]
    plain = ingest(data=table(rows))
    monkeypatch.setattr(passes, "TASK_BYTES", 2000)
    monkeypatch.setattr(spill_files, "_ROW_GROUP_BYTES", 1000)
    monkeypatch.setattr(plan, "RANGE_BYTES", 20_000)
    monkeypatch.setattr(writing, "FILE_BYTES", 1000)
    divided = ingest(data=table(rows[::-1], "reversed.csv"), workers=3)
    assert len(divided.files("train")) > 5
    for split in SPLITS:
        assert all(divided.column(split, name) == plain.column(split, name) for name in ("text", "labels", "weight"))


def test_every_row_is_accounted_for(ingest, table):
    odd = [("", "pos"), ("fine", ""), ("", ""), ("same", "pos"), ("Same ", "neg"), ("loud", "POS"), ("once", "rare")]
    path = table(odd + reviews(30))
    result = ingest(data=path)
    assert result.profile.rows["skipped"] == 4
    assert sum(result.profile.rows.values()) == 37
    assert min(result.profile.rows.values()) >= 2
    assert list(result.profile.labels["train"]) == ["neg", "pos"]
    assert sum("same" in result.column(split) and "Same " in result.column(split) for split in SPLITS) == 1
    for note in (
        f"Skipped 2 rows with an empty text ({path}, lines 2, 4).",
        f"Skipped 2 rows with an empty label ({path}, lines 3, 4).",
        f"Kept 1 row whose text repeats another's, in the same split as that one ({path}, line 6).",
        f"Kept 2 rows whose text also occurs with a different label ({path}, lines 5, 6).",
        "Read 'POS' as 'pos'",
        f"Skipped 1 row with a stray label ({path}, line 8).",
    ):
        assert note in result.notes


def test_given_test_and_validation_rows(ingest, table):
    test = table([(*row, "web") for row in [*reviews(10), ("new", "other")]], "test.csv", ("text", "label", "Channel"))
    result = ingest(
        data=table(reviews(60)), test=test, validation=table(reviews(10, 5), "dev.csv"), keep_columns='["channel"]'
    )
    assert result.profile.rows == {"train": 45, "validation": 5, "test": 11, "skipped": 20}
    assert set(result.column("test", "column:channel")) == {"web"}
    assert "Skipped 15 rows whose text is also in the test data" in result.notes
    assert "Skipped 5 rows whose text is also in the validation data" in result.notes
    assert "no model can give them: 'other'" in result.notes


def test_groups_stay_together(ingest, table):
    rows = [(*row, f"user {index % 7}") for index, row in enumerate(reviews(70))]
    rows += [("thanks", "pos", f"user {user}") for user in range(7)]
    result = ingest({"group_column": "by"}, data=table(rows, header=("text", "label", "by")), keep_columns='["by"]')
    groups = [set(result.column(split, "column:by")) for split in SPLITS]
    assert all(groups)
    assert sum(map(len, groups)) == 7
    assert ["thanks" in result.column(split) for split in SPLITS] == [True, False, False]
    assert sum(result.profile.rows.values()) == 77


def test_the_latest_rows_are_held_out(ingest, table):
    rows = [(*row, f"2024-03-{1 + index // 10:02}") for index, row in enumerate(reviews(200))]
    path = table([*rows, ("undated", "pos", "")], header=("text", "label", "day"))
    result = ingest({"time_column": "day"}, data=path, keep_columns='["day"]')
    assert set(result.column("validation", "column:day")) == {"2024-03-17", "2024-03-18"}
    assert set(result.column("test", "column:day")) == {"2024-03-19", "2024-03-20"}
    assert "Skipped 1 row with an empty time" in result.notes


def test_several_labels_and_weights(ingest, table):
    path = table([("both", "pos|neg", "0.5"), *((*row, "") for row in reviews(20))], header=("text", "label", "w"))
    result = ingest({"label_separator": "|", "weight_column": "w"}, data=path)
    (row,) = (row for split in SPLITS for row in result.rows(split) if row["text"] == "both")
    assert (row["labels"], row["weight"], result.profile.multi_label) == (["neg", "pos"], 0.5, True)
    assert "--set 'data.label_separator=|'" in ingest(data=path).notes


REFUSED = {
    "one class": ([(text, "pos") for text, _ in reviews(20)], {}, "Every row has the label 'pos'"),
    "too few": ([*reviews(3), ("a", "")], {}, "too few rows to train on: 3.*Skipped 1 row with an empty label"),
    "ids": ([(text, text[7:]) for text, _ in reviews(50)], {}, "a label of its own.*--label-column"),
    "too many classes": (reviews(20), {"max_classes": 1}, "over 1 different labels.*data.max_classes"),
    "malformed": ([*reviews(20), ("a", "b", "c")], {}, "line 22: 3 cells"),
    "bad time": (reviews(20), {"time_column": "label"}, "line 2: 'neg' is not a time"),
    "two groups": (reviews(20), {"group_column": "label"}, "too few different values in column 'label'"),
}


@pytest.mark.parametrize(("rows", "settings", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_in_a_worker_reaches_the_driver(ingest, table, rows, settings, message):
    with pytest.raises(InputError, match=message) as error:
        ingest(settings, data=table(rows))
    assert "while running" not in str(error.value)


def test_test_data_may_not_be_the_training_data(ingest, table):
    with pytest.raises(InputError, match="also in the test or validation data"):
        ingest(data=table(reviews(20)), test=table(reviews(20)))


def test_a_corpus_keeps_its_order_across_workers(ingest, tmp_path, monkeypatch):
    lines = [f"café number {line}" for line in range(500)]
    (tmp_path / "corpus.txt").write_text("\n\n".join(lines), "utf-8")
    monkeypatch.setattr(passes, "TASK_BYTES", 2000)
    monkeypatch.setattr(corpus_ingest, "FILE_BYTES", 500)
    result = ingest(corpus=tmp_path / "corpus.txt", workers=2)
    assert len(result.files("train")) > 3
    assert result.rows("train") == [{"text": line} for line in lines]
    assert (result.profile.documents, result.profile.bytes) == (500, len("".join(lines).encode()))


@pytest.mark.parametrize(("content", "message"), [(b" \n\n", "holds no text"), (b"a\n" * 3000 + b"\x97", "line 3001")])
def test_a_bad_corpus_is_refused(ingest, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(passes, "TASK_BYTES", 2000)
    (tmp_path / "corpus.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        ingest(corpus=tmp_path / "corpus.txt")


def test_a_corpus_counts_text_in_unnamed_columns(ingest, table):
    result = ingest(corpus=table([("one", ""), ("two", " and more")], header=("text", "")))
    assert "no name, in 1 row" in result.notes
