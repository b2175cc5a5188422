import json
import os
import zipfile

import pytest


def test_the_neighbours_of_one_are_the_other_odd_words(embedded, cli):
    lines = cli("neighbors", embedded, "One", "--count", 4).stdout.splitlines()
    assert {line.split("\t")[0] for line in lines} == {"three", "five", "seven", "nine"}


def test_an_analogy_is_answered_without_tensorflow(embedded, cold_cli):
    list_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = cold_cli("analogy", embedded, "one", "two", "three", "--json", env=list_imports)
    assert json.loads(done.stdout)["words"][0]["word"] in {"four", "six", "eight", "ten"}
    assert "textmill.formats.vectors" in done.stderr
    assert "tensorflow" not in done.stderr


def test_an_unknown_word_is_bad_input(embedded, cli):
    assert "Did you mean seven" in cli("neighbors", embedded, "sevn", status=2).stderr


@pytest.mark.parametrize(
    ("term", "pieces"), [("one_two", "'one', '_', 'two'"), ("covid-19", "'covid', '-', '19'"), ("c++", "'c', '+', '+'")]
)
def test_a_term_with_signs_is_said_to_be_split(embedded, cli, term, pieces):
    assert f"it is read as {pieces}." in cli("neighbors", embedded, term, status=2).stderr


def test_a_file_in_a_zip_is_queried_directly(cli, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.2d.txt", "credit_card 1 0\nvisa 1 0.1\ncat 0 1\n")
        archive.writestr("glove.3d.txt", "other 1 0 0\n")
    member = ["--set", "vectors.member=2d"]
    assert cli("neighbors", path, "credit card", *member).stdout == "visa\t0.995\ncat\t0.000\n"
    assert "'debit_card' is not among the 3 words" in cli("neighbors", path, "debit_card", *member, status=2).stderr
