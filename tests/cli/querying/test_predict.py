import json
import os


def test_predict_keeps_order_and_ids_and_knows_words_that_only_the_vectors_have(trained, cli, write_table, tmp_path):
    rows = [("007", "a sparkling film"), ("8", ""), ("9", "a vapid film")]
    table = write_table(tmp_path / "new.csv", rows, ["key", "text"])
    done = cli("predict", trained.out, "--input", table, "--id-column", "key", "--json")
    first, empty, last = map(json.loads, done.stdout.splitlines())
    assert [(row["id"], row["label"]) for row in (first, last)] == [("007", "pos"), ("9", "neg")]
    assert set(empty) == {"id", "label", "confidence", "scores"} and done.stderr == ""


def test_predict_prints_what_the_locale_cannot_spell(trained, cold_cli, write_table, tmp_path):
    table = write_table(tmp_path / "new.csv", [("Köln", "a witty film")], ["key", "text"])
    done = cold_cli(
        "predict", trained.out, "--input", table, "--id-column", "key", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.stdout.startswith("K\\xf6ln\tpos")
    assert done.stderr == ""  # TensorFlow is loud as it loads, which only a cold start shows
