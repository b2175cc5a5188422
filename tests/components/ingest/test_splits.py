"""Which split each row goes to, in data with copies, templates and new classes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.components.ingest import plan, survey
from textmill.components.ingest.splitter import Splitter
from textmill.config.sections.data import DataSettings
from textmill.formats.splitting import SPLITS, TEST, TRAIN, VALIDATION, hash_places, text_digest


def labelled(texts):
    return [(text, "pos" if row % 2 else "neg") for row, text in enumerate(texts)]


def reviews(count):
    return labelled(f"review {row} ." for row in range(count))


@given(count=st.integers(10, 300), classes=st.integers(2, 5), seed=st.integers(0, 1000))
def test_each_split_gets_rows_and_each_class_trains(count, classes, seed):
    units = np.array([text_digest(f"{seed} {row}") for row in range(count)], np.uint64)
    places, labels = hash_places(units), np.minimum(np.arange(count), classes - 1)
    firsts = np.array([units[labels == label][places[labels == label].argmin()] for label in range(classes)])
    splits = Splitter.fit(places, units, firsts, [VALIDATION, TEST], DataSettings()).assign(places, units)
    assert set(splits) == {TRAIN, VALIDATION, TEST}
    assert set(labels[splits == TRAIN]) == set(labels)


def test_tidying_and_a_bad_join_move_no_text_to_another_split(ingest, table):
    before = ingest(data=table(reviews(200)))
    joined = [(f"{text.replace(' .', '.')} (#{row})", label) for row, (text, label) in enumerate(reviews(200) * 4)]
    after = ingest(data=table(joined))
    for split in SPLITS:
        assert sorted(after.column(split, "family")) == sorted(before.column(split, "family") * 4)


def test_near_copies_of_given_test_rows_do_not_train(ingest, table):
    result = ingest(data=table(reviews(40)), test=table(labelled(f"Review {n}! (#7)" for n in range(5)), "test.csv"))
    assert result.profile.rows["skipped"] == 5
    assert "Skipped 5 rows whose text is also in the test data" in result.notes


@pytest.mark.parametrize(
    "text_of",
    [
        "hello {}".format,
        "order #{} is late".format,
        lambda row: f"{row // 20}.{row % 20}",
        lambda row: f"{row:b}".translate(str.maketrans("01", "!?")),
        lambda row: "well done" + f"{row:b}".translate(str.maketrans("01", "!?")),
        lambda row: f"{row:b}".translate(str.maketrans("01", "😀😡")),
    ],
    ids=["a number", "an id", "numbers", "punctuation", "words and punctuation", "emoji"],
)
def test_texts_that_differ_little_still_fill_every_split(ingest, table, monkeypatch, text_of):
    monkeypatch.setattr(plan, "RANGE_BYTES", 20_000)
    data, test = labelled(map(text_of, range(300))), labelled(map(text_of, range(300, 330)))
    result = ingest(data=table(data))
    assert result.profile.rows["skipped"] == 0
    assert all(15 < len(set(result.column(split, "family"))) < 50 for split in ("validation", "test"))
    assert ingest(data=table(data), test=table(test, "test.csv")).profile.rows["skipped"] == 0


@pytest.mark.parametrize("split", ["validation", "test"])
def test_a_very_frequent_text_trains_wherever_its_hash_lies(ingest, table, split):
    before = ingest(data=table(reviews(900)))
    frequent = before.rows(split)[0]
    after = ingest(data=table(reviews(900) + [(frequent["text"], *frequent["labels"])] * 99))
    assert after.column("train").count(frequent["text"]) == 100
    assert after.column(split) == before.column(split)[1:]


def test_a_very_frequent_text_is_thinned_in_given_validation_rows(ingest, table):
    held_out = labelled(f"other {row}" for row in range(50)) + [("ok.", "pos")] * 50
    result = ingest(data=table(reviews(40)), validation=table(held_out, "dev.csv"))
    assert (result.profile.rows["validation"], result.profile.rows["skipped"]) == (51, 49)
    assert "Skipped 49 rows whose text is so frequent" in result.notes


def test_data_in_which_every_text_is_repeated_still_splits(ingest, table):
    rows = ingest(data=table(reviews(20) * 30)).profile.rows
    assert min(rows[split] for split in SPLITS) >= 30
    assert rows["skipped"] == 0


@pytest.mark.parametrize("time_of", [lambda row: 1000 + row, lambda row: 1000], ids=["spread out", "in one batch"])
def test_a_new_class_is_both_learnt_and_tested_under_a_time_split(ingest, table, monkeypatch, time_of):
    monkeypatch.setattr(plan, "RANGE_BYTES", 20_000)
    monkeypatch.setattr(survey, "_HELD_UNITS", 10)
    old = [(*row, time) for time, row in enumerate(reviews(600))]
    new = [(f"new {row}", "new", time_of(row)) for row in range(40)]
    result = ingest({"time_column": "at"}, data=table(old + new, header=("text", "label", "at")), keep_columns='["at"]')
    assert (result.profile.labels["train"]["new"], result.profile.labels["test"]["new"]) == (20, 20)
    for label in ("neg", "pos", "new"):
        times = {
            split: [int(row["column:at"]) for row in result.rows(split) if label in row["labels"]] for split in SPLITS
        }
        assert max(times["train"]) <= min(times["validation"] + times["test"])


def test_three_dates_are_enough_for_a_time_split(ingest, table):
    days = [1] * 10 + [2] * 20 + [3] * 70
    data = table([(*row, day) for row, day in zip(reviews(100), days, strict=True)], header=("text", "label", "at"))
    assert ingest({"time_column": "at"}, data=data).profile.rows == {
        "train": 10,
        "validation": 20,
        "test": 70,
        "skipped": 0,
    }
