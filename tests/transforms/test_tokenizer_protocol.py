"""A new tokeniser needs only the protocol, even one whose id 0 is a token, as RoBERTa's is."""

import tensorflow as tf

from textmill.models.classifiers.networks import average
from textmill.models.classifiers.networks.entry import ModelEntry, Reads, Recipe
from textmill.models.classifiers.networks.registry import MODELS
from textmill.serving import load
from textmill.transforms.tokenizer import IdRange, Tokenizer
from textmill.transforms.tokenizers import TOKENIZERS


class ZeroOrNot(Tokenizer):
    """0 for the sample's first word in alphabetical order, and 2 for any other."""

    name = "zero_or_not"
    pad_id = 1

    zero: str

    @classmethod
    def fit(cls, sample, settings):
        return cls(settings=settings, zero=min(" ".join(sample).split()))

    @property
    def used_settings(self):
        return set()

    def split(self, texts):
        return texts.words

    def encode(self, texts):
        return 2 * tf.cast(texts.words != self.zero, tf.int64)

    def id_range(self, transform_graph):
        return IdRange(3, has_unknown=False)


def test_a_model_learns_from_id_0_and_ignores_another_pad_id(train_here, write_table, tmp_path, monkeypatch):
    monkeypatch.setitem(TOKENIZERS, ZeroOrNot.name, ZeroOrNot)
    entry = ModelEntry(
        average.build, average.AverageSettings, Reads(ZeroOrNot.name), Recipe(learning_rate=0.05, dropout=0)
    )
    monkeypatch.setitem(MODELS, "toy", entry)
    # Only the share of trailing zeros tells the classes apart, so dropping them, or reading padding, would show.
    rows = [(f"word{'s' * n}" + " a" * (n % 2), "ab"[n % 2]) for n in range(40)]
    result = train_here(write_table(tmp_path / "data.csv", rows), tmp_path / "out", model="toy")
    once, twice, without = load(result.model_dir).predict(["other a", "other other a a", "other"])
    assert (once["label"], without["label"]) == ("b", "a")
    assert once["scores"] == twice["scores"]
