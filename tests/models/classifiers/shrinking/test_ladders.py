"""What a ladder says of a rung must be what the loaded export computes."""

from dataclasses import replace

import keras
import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf

from textmill.config.sections.classifier import ClassifierSettings
from textmill.config.sections.vectors import VectorSettings
from textmill.formats.vectors import WordVectors
from textmill.models.classifiers.networks.parts import ngram_weights
from textmill.models.classifiers.prediction import RowPredictor
from textmill.models.classifiers.shrinking.allotment import Allotter, Target
from textmill.models.classifiers.shrinking.graph import compact_graph
from textmill.models.classifiers.shrinking.ladder import Ladder, SmallNetwork
from textmill.models.classifiers.shrinking.ngrams import NgramLadder
from textmill.models.classifiers.shrinking.sequences import SequenceLadder
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.token_rows import TokenRows
from textmill.models.classifiers.training.rows import LabelledRows
from textmill.models.word2vec.export.spelling import with_subwords
from textmill.transforms.spellings import SPELLINGS
from textmill.transforms.tokenizer import FIRST_UNKNOWN
from textmill.transforms.vocabulary import Vocabulary


def after_loading(small, lists, folder):
    """The logits that a small network gives for lists of values by feature, once it is saved, compacted and loaded."""
    root = tf.Module()
    predict, root.weights = small.for_export()
    root.lookups = list(small.lookups)
    specs = {name: tf.RaggedTensorSpec([None, None], tf.int64) for name in lists}
    root.predict = tf.function(lambda features: predict(features), [specs], autograph=False)
    tf.saved_model.save(root, str(folder))
    compact_graph(folder)
    loaded = tf.saved_model.load(str(folder))
    return loaded.predict({name: tf.ragged.constant(own, tf.int64, ragged_rank=1) for name, own in lists.items()})


def with_random_weights(network):
    chance = np.random.default_rng(0)
    for weight in network.model.trainable_weights:
        weight.assign(chance.normal(size=weight.shape) / 2)
    return network


@pytest.mark.parametrize("most_in_full_rows", [10**6, 200], ids=["full rows", "votes"])
def test_ngrams_are_exact_at_first_and_export_as_judged(most_in_full_rows, builder_of, rows_of, monkeypatch, tmp_path):
    monkeypatch.setattr(ngram_weights, "MOST_IN_FULL_ROWS", most_in_full_rows)
    chance, labels = np.random.default_rng(0), "abcde"
    texts = [np.unique(chance.zipf(1.3, 12) * 7919 % 2**31).tolist() for _ in range(300)] + [[], [5]]
    rows = rows_of(texts, chance.choice(list(labels), len(texts)).tolist(), labels)
    builder = builder_of(task=Task.of(dict.fromkeys(labels, 1), False, ClassifierSettings()))
    network = with_random_weights(builder.build(ClassifierSettings(model="ngram"), rows.first(250))[0])
    assert network.kinds[0].has_votes == (most_in_full_rows == 200)

    ladder, exact = NgramLadder(network, network, builder.task), RowPredictor(network, builder.task).logits(rows)
    errors = [np.std(ladder.logits(rung, rows) - exact) / exact.std() for rung in (0, 200, 240)]
    assert errors[0] < 0.05 and errors == sorted(errors)
    assert ladder.size(0) > ladder.size(200) > ladder.size(240) > ladder.size(ladder.rungs - 1)
    for rung in 200, ladder.rungs - 1:
        found = after_loading(ladder.small(rung), {"word_ngrams": texts}, tmp_path / str(rung))
        np.testing.assert_allclose(found, ladder.logits(rung, rows), atol=1e-4)


def own_model(blueprint):
    """With a table that is not the blueprint's, a kernel of three dimensions, and statistics."""
    ids = blueprint.ids()
    vectors = keras.layers.Embedding(blueprint.token_rows.size, 12)(ids)
    features = keras.layers.BatchNormalization()(keras.layers.Conv1D(48, 1, use_bias=False)(vectors))
    is_token = keras.ops.cast(keras.ops.expand_dims(ids > 0, -1), "float32")
    return keras.Model(ids, blueprint.output()(keras.ops.sum(features * is_token, axis=1)))


@pytest.mark.parametrize(("model", "rung"), [("average", 0), ("average", 116), ("own", 130)])
def test_rare_words_and_then_spellings_are_dropped(model, rung, builder_of, few_rows, register, tmp_path):
    register("own", own_model)
    words = [f"word{number}" for number in range(3000)]
    ids = {word: place + 1 if place < 1000 else FIRST_UNKNOWN + place for place, word in enumerate(words)}
    plain = WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32))
    vectors = with_subwords(plain, np.ones(len(words)), np.zeros(len(words), bool))
    vocabulary = Vocabulary(words[:1000], np.ones(1000), 1000)
    token_rows = TokenRows.with_vectors(
        vocabulary, vectors, lambda own: [*map(ids.get, own)], VectorSettings(), 0, True
    )
    builder = builder_of(token_rows=token_rows)
    network = with_random_weights(builder.build(ClassifierSettings(model=model), few_rows)[0])

    # A common word, a rare one, the first and the last that only the vectors have, and a typo.
    probes = ["word3", "word900", "word1000", "word2999", "wordd3"]
    lists = {
        "word": [[ids.get(word, FIRST_UNKNOWN + 9999)] for word in probes],
        SPELLINGS: [[], [], *([*map(ord, word)] for word in probes[2:])],
    }
    table = pa.table({name: pa.array(own, pa.list_(pa.int64())) for name, own in lists.items()})
    table = table.append_column("labels", [[["a"]] * 5]).append_column("weight", [[1.0] * 5])
    rows = replace(few_rows, read=lambda _: [table])
    exact = RowPredictor(network, builder.task).logits(rows)

    ladder = SequenceLadder(network, network, builder.task)
    logits = ladder.logits(rung, rows)
    found = builder.task.per_label(after_loading(ladder.small(rung), lists, tmp_path))
    np.testing.assert_allclose(found, logits, atol=1e-4)
    reads_as_unknown = np.isclose(logits[:, 0], logits[-1, 0]).tolist()
    if rung == 0:
        np.testing.assert_allclose(logits, exact, atol=0.05)
    else:
        assert reads_as_unknown == [False, rung == 130, rung == 130, True, True]
        assert (ladder.words(rung) == 1000) == (rung == 116)


class NoisyLadder(Ladder):
    """Halves its size every 16 rungs, and doubles the noise on its logits."""

    rungs, graph_bytes = 96, 12_000

    def __init__(self, exact, first_size, seed):
        super().__init__()
        self.exact, self.first_size, self.noise = (
            exact,
            first_size,
            np.random.default_rng(seed).normal(size=exact.shape),
        )

    def small(self, rung):
        return SmallNetwork(int(self.first_size * 2 ** (-rung / 16)), "", None)

    def logits(self, rung, rows):
        return self.exact + self.noise * 0.02 * 2 ** (rung / 16)

    def least_bytes(self):
        return 0


class NoWords:
    def size(self, words):
        return 0


@pytest.mark.parametrize("multi_label", [False, True])
def test_bytes_go_to_the_network_that_counts_and_one_that_does_not_repay_them_is_dropped(multi_label):
    major, minor = np.random.default_rng(9).normal(size=(2, 500, 4))
    ladders = {"major": NoisyLadder(major, 10**6, 1), "minor": NoisyLadder(minor, 10**6, 2)}
    allotter = Allotter(ladders, NoWords(), Target(major + 0.2 * minor, multi_label), LabelledRows(None, []))
    assert allotter.best(list(ladders), 3 * 10**6, 0) == {"major": 0, "minor": 0}
    shared = allotter.best(list(ladders), 400_000, 0)
    assert shared["major"] + 8 <= shared["minor"] and 0.95 * 400_000 < allotter.size(shared, 0) <= 400_000
    assert list(allotter.best(list(ladders), 60_000, 0)) == ["major"]
    assert allotter.best(list(ladders), 12_000, 0) == {}
