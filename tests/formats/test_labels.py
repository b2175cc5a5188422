import json

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from textmill.config.errors import InputError
from textmill.config.sections.data import DataSettings
from textmill.config.settings import parse_overrides
from textmill.formats.labels import ClassNames, resolve_label_map
from textmill.formats.records.profile import DataProfile
from textmill.formats.sources import check_table, read_rows
from textmill.pipeline.settings import read_settings


def test_a_label_map_from_yaml_and_the_command_line(tmp_path):
    (file := tmp_path / "settings.yaml").write_text("data:\n  label_map:\n    no: neg\n    1.10: card.lost\n")
    overrides = parse_overrides(["data.label_map.v1.2=v2.0"])
    assert read_settings(file, overrides).data.label_map == {"no": "neg", "1.10": "card.lost", "v1.2": "v2.0"}
    assert read_settings(file, parse_overrides(["data.label_map={a.b: c}"])).data.label_map == {"a.b": "c"}
    with pytest.raises(InputError, match=r"data\.label_map.*at least 1 character"):
        read_settings(None, parse_overrides(["data.label_map.a= "]))


def test_chains_are_followed_whatever_the_case():
    label_map = {"a": "B", "b": "pos", "pos": "Pos"}
    assert resolve_label_map(DataSettings(label_map=label_map)) == {"a": "Pos", "b": "Pos", "pos": "Pos"}
    assert resolve_label_map(DataSettings(label_map=label_map, label_case="keep"))["a"] == "B"


@pytest.mark.parametrize(
    ("label_map", "message"),
    [
        ({"neg": "pos", "pos": "Neg"}, "circle: 'neg' to 'pos' to 'Neg'"),
        ({"a": "x", "A": "y"}, "renames 'A' both to 'x' and to 'y'"),
    ],
)
def test_a_contradictory_map_is_refused_before_any_reading(label_map, message):
    with pytest.raises(InputError, match=message):
        check_table("never opened.csv", DataSettings(label_map=label_map))


LABELS = st.sampled_from("aAbBcd")


@given(label_map=st.dictionaries(LABELS, LABELS, max_size=3), spellings=st.lists(LABELS), label=LABELS)
def test_naming_a_label_twice_changes_nothing_more(label_map, spellings, label):
    try:
        names = ClassNames(DataSettings(label_map=label_map), spellings)
    except InputError:
        reject()
    assert names.of(names.of(label)) == names.of(label)


def test_rows_to_evaluate_are_renamed_and_spelt_as_the_model_does(tmp_path):
    (file := tmp_path / "data.csv").write_text("text,label\none,Refund|invoice\ntwo,OTHER\n")
    settings = DataSettings(label_separator="|", label_map={"refund": "billing", "invoice": "billing"})
    (batch,) = read_rows(str(file), settings, labelled=True, known_labels=["Billing", "other"])
    assert batch["labels"].to_pylist() == [["Billing"], ["other"]]


def test_a_profile_of_the_first_release_still_reads(tmp_path):
    old = {"rows": {}, "labels": {"train": {"pos": 9}}, "multi_label": False, "mean_length": 1, "median_length": 1}
    (tmp_path / "profile.json").write_text(json.dumps({**old, "digest": "00ff", "notes": []}))
    assert DataProfile.read(str(tmp_path)).current_label("Pos") == "pos"
