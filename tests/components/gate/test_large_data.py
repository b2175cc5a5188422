"""The gate reads large data in parts. With limits so small that 2,000 rows are large, its verdicts stay the same."""

import json

import pytest

from textmill.components.gate import labelled_data
from textmill.components.gate.changes import difference, ledger
from textmill.components.io.evaluation_files import write_evaluation
from textmill.formats.records.profile import DataProfile

FLOORS = {"floors": [{"at_least": 0.99, "min_length": 49, "max_length": 49}, {"at_least": 0.99, "label": "pos"}]}


def flip(rows):
    return [(text, {"pos": "neg", "neg": "pos"}[label]) for text, label in rows]


def rounded(verdict):
    """Without what comes from the first batch alone, which has a full sample when the limits are the real ones."""
    facts = verdict.model_dump_json(exclude={"drift": True, "memory": {"data": {"unknown_rate"}}})
    return json.loads(facts, parse_float=lambda number: round(float(number), 6))


@pytest.fixture
def in_parts(other_night, monkeypatch):
    """Nights whose data is in many files, and is read a few hundred rows at a time."""
    other_night.file_rows = 70

    def run(rows, **options):
        with monkeypatch.context() as patch:
            patch.setattr(ledger, "PART_ROWS", 600)
            patch.setattr(labelled_data, "BATCH_ROWS", 100)
            patch.setattr("textmill.components.gate.candidate.SAMPLE_ROWS", 100)
            return other_night(rows, **options)

    return run


CHANGES = {
    "growth and loss": lambda old, new: (old[300:] + new, {"gate": FLOORS}),
    "a bad batch": lambda old, new: (old + flip(new), {}),
    "relabelling": lambda old, new: (flip(old[:400]) + old[400:], {}),
    "copies that span files": lambda old, new: (old + [row for row in old[:40] for _ in range(90)], {}),
    "digests in place of families": lambda old, new: (old + new, {"split_by": "templates"}),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_verdict_does_not_depend_on_how_the_rows_are_divided(night, in_parts, rows, change, monkeypatch):
    monkeypatch.setattr("textmill.components.gate.candidate.SAMPLE_ROWS", 100)
    assert rounded(in_parts(rows(2000))) == rounded(night(rows(2000)))
    changed, options = change(rows(2000), rows(400, seed=1))
    assert rounded(in_parts(changed, **options)) == rounded(night(changed, **options))


def test_nor_does_the_first_verdict_after_an_upgrade(night, other_night, in_parts, rows):
    for nights in (night, other_night):
        nights(rows(2000), split_by="digest")
        nights.make_format_1()
    assert rounded(in_parts(rows(2100)[300:])) == rounded(night(rows(2100)[300:]))


def test_nor_do_the_reports_details(night, other_night, rows, tmp_path, monkeypatch):
    details = []
    for nights, file_rows in ((night, 10**6), (other_night, 70)):
        nights.file_rows = file_rows
        monkeypatch.setattr(labelled_data, "BATCH_ROWS", file_rows)
        verdict = nights(rows(4000))
        write_evaluation(str(tmp_path), nights.candidate, verdict, [])
        details.append(json.loads((tmp_path / "details.json").read_text(), parse_float=lambda x: round(float(x), 6)))
    assert details[0] == details[1]
    assert sum(map(sum, details[0]["confusion"])) == sum(details[0]["calibration"][0]) == verdict.score.rows
    assert len(details[0]["mistakes"]) == 20


def test_what_is_held_is_bounded(in_parts, other_night, rows, monkeypatch):
    monkeypatch.setattr(difference, "SAMPLE_ROWS", 500)
    between, part_sizes = difference.Difference.between, []

    def watched(old, new):
        part_sizes.extend((len(old), len(new)))
        return between(old, new)

    monkeypatch.setattr(difference.Difference, "between", watched)
    in_parts(rows(2000))
    verdict = in_parts(rows(2000) + flip(rows(2000, seed=1)))
    assert verdict.changes.new == 2000 and "look wrong" in " ".join(verdict.reasons)
    assert max(part_sizes) < 700
    assert verdict.score.rows > 350 and len(other_night.candidate.outcomes) < 40  # 2 labels, 2 answers and 8 bins


@pytest.mark.parametrize(("mean_length", "expected"), [(100, 5000), (5000, 5000), (100_000, 500)])
def test_a_few_very_long_texts_do_not_shrink_a_sample_but_many_do(mean_length, expected):
    profile = DataProfile(rows={}, labels={}, multi_label=False, mean_length=mean_length, median_length=100)
    assert labelled_data.LabelledData(profile, [], []).sample_size(20_000, 500_000) == expected
