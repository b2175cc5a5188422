"""A word without a row must act just as if the vector of its spelling were a row."""

from dataclasses import replace

import keras
import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from gpu_kernels import needs_cuda_build, nodes_of, without_gpu_kernel

from textmill.config.sections.classifier import ClassifierSettings
from textmill.config.sections.vectors import VectorSettings
from textmill.formats.vectors import WordVectors
from textmill.models.classifiers.networks.registry import MODELS
from textmill.models.classifiers.token_rows import TokenRows
from textmill.models.word2vec.export.spelling import with_subwords
from textmill.transforms.spellings import SPELLINGS
from textmill.transforms.tokenizer import FIRST_UNKNOWN
from textmill.transforms.vocabulary import Vocabulary

WORDS, TYPOS = ["wonderful", "terrible", "acting"], ["wonderfull", "terribel", "ξψ"]
IDS = {"wonderful": 1, "terrible": 2} | {word: FIRST_UNKNOWN + place for place, word in enumerate(["acting", *TYPOS])}
PLAIN = WordVectors(WORDS, np.random.default_rng(0).normal(size=(3, 8)).astype(np.float32))
VECTORS = with_subwords(PLAIN, np.ones(3), np.zeros(3, bool))
TEXTS = [["acting", "terribel", "wonderful", "ξψ"], [], ["terrible"], ["wonderfull", "terribel", "acting"]]
SMALL = {"widths": [2], "lstm_layers": [4], "gru_units": 4}


def token_rows(vectors, **settings):
    vocabulary, settings = Vocabulary(WORDS[:2], np.ones(2), 2), VectorSettings(**settings)
    return TokenRows.with_vectors(vocabulary, vectors, lambda words: [IDS[word] for word in words], settings, 0, True)


def features_of(texts):
    spellings = [" ".join(word for word in text if IDS[word] >= FIRST_UNKNOWN) for text in texts]
    lists = {"word": [[IDS[word] for word in text] for text in texts], SPELLINGS: [[*map(ord, s)] for s in spellings]}
    return {name: tf.ragged.constant(values, tf.int64, ragged_rank=1) for name, values in lists.items()}


@pytest.mark.parametrize("model", [name for name, entry in MODELS.items() if entry.reads.tokenizer])
def test_each_model_reads_a_typo_as_its_subword_vector(model, builder_of, few_rows):
    settings = ClassifierSettings(model=model, embeddings="two_channel", **SMALL)
    listed = WordVectors([*WORDS, *TYPOS], VECTORS[[*WORDS, *TYPOS]])
    spelling, reference = (
        builder_of(token_rows=token_rows(vectors, unit_length=model == "cnn")).build(settings, few_rows)[0]
        for vectors in (VECTORS, listed)
    )
    for texts in (TEXTS, TEXTS[1:3]):
        features = features_of(texts)
        expected = reference.predict(features)
        np.testing.assert_allclose(spelling.predict(features), expected, atol=2e-3)
        np.testing.assert_allclose(spelling.logits(spelling.inputs(features), training=False), expected, atol=2e-3)


def test_training_learns_from_words_that_have_only_a_spelling(train, builder_of, rows_of):
    features = features_of([["wonderfull"], ["terribel"]] * 16)
    (table,) = rows_of([[]] * 32, "ab" * 16).read([])
    columns = {name: pa.array(values.to_list()) for name, values in features.items()}
    table = pa.table(columns | {name: table[name] for name in ("labels", "weight")})
    rows = replace(rows_of([[]], "a"), read=lambda _: [table])
    trained = train(rows, rows, builder=builder_of(token_rows=token_rows(VECTORS)), model="average", batch_size=4)
    assert trained.logits.argmax(axis=1).tolist() == [0, 1] * 16


@needs_cuda_build
def test_a_replica_gets_no_work_that_a_gpu_cannot_do(builder_of, few_rows):
    network, _ = builder_of(token_rows=token_rows(VECTORS)).build(ClassifierSettings(model="average"), few_rows)

    @tf.function(autograph=False)
    def gradients(inputs):
        weights = [weight.value for weight in network.model.trainable_weights]
        return tf.gradients(network.logits(inputs, training=True), weights)

    step = gradients.get_concrete_function(network.inputs(features_of(TEXTS)))
    assert without_gpu_kernel(nodes_of(step.graph)) == set()
    assert isinstance(step.structured_outputs[0], tf.IndexedSlices)  # the table is still updated by rows


def test_a_model_with_an_embedding_of_its_own_gets_only_ids_that_it_has(builder_of, few_rows, register):
    def build(blueprint):
        ids = blueprint.ids()
        vectors = blueprint.embedding()(ids) + keras.layers.Embedding(blueprint.token_rows.size, 8, name="own")(ids)
        return keras.Model(ids, blueprint.output()(vectors[:, 0]))

    register("own", build)
    network, _ = builder_of(token_rows=token_rows(VECTORS)).build(ClassifierSettings(model="own"), few_rows)
    first, second = network.predict(features_of([["wonderfull"], ["terribel"]]))
    np.testing.assert_array_equal(first, second)
