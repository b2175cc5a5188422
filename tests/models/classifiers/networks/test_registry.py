"""A new model, with a setting of its own, is one entry in the registry."""

import keras
import pytest
from pydantic import PositiveInt

from textmill.config.errors import InputError
from textmill.config.reference import markdown_tables
from textmill.config.section import Section
from textmill.models.classifiers.networks.entry import Reads, Recipe
from textmill.pipeline.settings import read_settings, settings_schema
from textmill.serving import load


class ToySettings(Section):
    toy_units: PositiveInt = 3
    """`toy`: the size of each letter's vector."""


def build_toy(blueprint):
    ids = blueprint.ids()
    vectors = keras.layers.Embedding(blueprint.token_rows.size, blueprint.settings.toy_units)(ids)
    is_token = keras.ops.cast(keras.ops.expand_dims(ids > 0, -1), "float32")
    return keras.Model(ids, blueprint.output()(keras.ops.sum(vectors * is_token, axis=1)))


@pytest.fixture(autouse=True)
def toy(register):
    register("toy", build_toy, ToySettings, Reads(tokenizer="char"), Recipe(learning_rate=0.1, epochs=10))


def test_its_setting_is_checked_and_in_the_manual():
    assert read_settings({"classifier": {"model": "toy", "toy_units": "7"}}).classifier.toy_units == 7
    with pytest.raises(InputError, match="Did you mean `toy_units`"):
        read_settings({"classifier.toy_unit": 7})
    assert "| `toy_units` | `3` | `toy`: the size of each letter's vector. |" in markdown_tables(settings_schema())


def test_the_pipeline_trains_and_serves_it_and_names_the_settings_that_it_ignores(train_here, write_table, tmp_path):
    data = write_table(tmp_path / "data.csv", [("x" * n + "yz"[n % 2] * 9, "ab"[n % 2]) for n in range(40)])
    settings = {
        "classifier": {"toy_units": 7, "filters": 4, "dropout": 0.1, "l2": 1e-6},
        "text": {"word_ngrams": 3, "alphabet": "ascii"},
    }
    result = train_here(data, tmp_path / "out", settings, model="toy")
    assert (result.outcome, result.model) == ("published", "toy")
    assert [answer["label"] for answer in load(tmp_path / "out").predict(["yyyyyyyyy", "zzzzzzzzz"])] == ["a", "b"]
    notes = "\n".join(result.notes)
    assert f"{129 * 7 + 7 + 1} trained parameters" in notes
    assert "no effect on toy: classifier.dropout, classifier.filters, text.word_ngrams." in notes
