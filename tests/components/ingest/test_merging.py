"""The shuffle through spill files, with sizes so small that a few hundred rows take several rounds of merging."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.components.ingest import merging, passes, plan, spill_files
from textmill.components.ingest.spill_files import HashRange, SpilledRows
from textmill.formats import storage
from textmill.formats.splitting import SPLITS

FAN_IN = 4
TEXTS = {"varied": "review {:04}", "templated": "ok #{:04}"}


def labelled(text, count):
    return [(text.format(row), "pos" if row % 2 else "neg") for row in range(count)]


@pytest.fixture
def divide_finely(monkeypatch):
    def divide():
        monkeypatch.setattr(passes, "TASK_BYTES", 300)
        monkeypatch.setattr(spill_files, "SPILL_BYTES", 5000)
        monkeypatch.setattr(spill_files, "_ROW_GROUP_BYTES", 1500)
        monkeypatch.setattr(plan, "RANGE_BYTES", 5000)
        monkeypatch.setattr(merging, "FAN_IN", FAN_IN)
        monkeypatch.setattr(merging, "_EXPANSION", 1)

    return divide


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_merging_moves_no_row(ingest, table, divide_finely, text):
    sources = {"data": table(labelled(text, 500) + [(text.format(7), "neg")] * 30)}
    sources["test"] = table(labelled(text, 520)[490:], "test.csv")
    whole = ingest(**sources)
    divide_finely()
    merged = ingest(**sources, workers=2)
    assert merged.profile == whole.profile
    assert all(merged.rows(split) == whole.rows(split) for split in SPLITS)


def test_the_files_that_a_worker_opens_do_not_grow_with_the_data(ingest, table, divide_finely, monkeypatch):
    divide_finely()
    opens, files_of_each_read = Counter(), []
    open_file, read = storage.open_file, SpilledRows.read

    def counting_open(path):
        opens[rows] += "/scratch/" in path
        return open_file(path)

    def counting_read(self, **options):
        files_of_each_read.append(len(self.paths))
        return read(self, **options)

    monkeypatch.setattr(storage, "open_file", counting_open)
    monkeypatch.setattr(SpilledRows, "read", counting_read)
    for rows in (250, 1000):
        assert sum(ingest(data=table(labelled(TEXTS["varied"], rows))).profile.rows.values()) == rows
    assert max(files_of_each_read) <= 2 * FAN_IN  # a range may lie across the border between two sets of files
    assert 0 < opens[1000] < 7 * opens[250]  # one more round; if every range opened every file, 16 times


@given(count=st.integers(1, 50), parts=st.integers(1, 9), hashes=st.lists(st.integers(0, 2**64 - 1)))
def test_each_hash_is_in_exactly_one_part_of_a_range(count, parts, hashes):
    ranges = [part for whole in HashRange().divide(count) for part in whole.divide(parts)]
    hashes = np.array([*hashes, *(end for part in ranges for end in part)], np.uint64)
    assert (sum(part.holds(hashes).astype(int) for part in ranges) == 1).all()


@pytest.mark.parametrize(("megabytes", "rounds"), [(0, 0), (60, 0), (1000, 1), (12_000, 2), (120_000, 3)])
def test_rounds_grow_with_the_logarithm_of_the_data(megabytes, rounds):
    assert merging.count_rounds(megabytes * 10**6) == rounds
