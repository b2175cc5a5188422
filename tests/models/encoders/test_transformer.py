import json

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from scipy import special

from textmill.config.errors import InputError
from textmill.models.encoders.encoding import TokenVectors, encode
from textmill.models.encoders.stored import StoredEncoder
from textmill.models.encoders.transformer import Transformer
from tiny_encoders import FAMILIES, HEADS, LAYERS, WIDTH, write_checkpoint

IDS = [[2, 40, 41, 42, 900, 3], [2, 3], list(range(5, 60))]


def store(checkpoint, name="tiny"):
    folder = checkpoint.with_name("stored")
    folder.mkdir()
    return StoredEncoder.from_checkpoint(checkpoint, folder, name, "1")


def encoder_of(stored, dtype=tf.float32):
    transformer = Transformer.frozen(stored.record.architecture, stored.weights(), dtype)
    spec = tf.RaggedTensorSpec([None, None], tf.int64)
    traced = tf.function(lambda ids: encode(transformer, ids, group_tokens=60), [spec], autograph=False)
    return lambda ids: traced(tf.ragged.constant(ids, tf.int64, ragged_rank=1)).numpy()


def bert_by_the_paper(weights, ids):
    """One text's mean state after each layer, written out with no batches and no padding."""

    def dense(name, inputs):
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, inputs):
        standard = (inputs - inputs.mean(1, keepdims=True)) / inputs.std(1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    states = norm("embeddings", sum(weights[f"embeddings.{kind}_embeddings.weight"][own] for kind, own in rows.items()))
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = (
            np.split(dense(f"{layer}.attention.self.{part}", states), HEADS, 1) for part in ("query", "key", "value")
        )
        heads = [special.softmax(q @ k.T / np.sqrt(WIDTH / HEADS), 1) @ v for q, k, v in zip(*parts, strict=True)]
        states = norm(f"{layer}.attention.output", states + dense(f"{layer}.attention.output.dense", np.hstack(heads)))
        inner = dense(f"{layer}.intermediate.dense", states)
        states = norm(f"{layer}.output", states + dense(f"{layer}.output.dense", inner * special.ndtr(inner)))
        yield states.mean(0)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("bert") / "bert")


@pytest.fixture(scope="module")
def expected(bert):
    weights = load_file(bert / "model.safetensors")
    return lambda texts: np.reshape([list(bert_by_the_paper(weights, ids))[1:] for ids in texts], (-1, 2 * WIDTH))


@pytest.fixture(scope="module")
def encoder(bert):
    return encoder_of(store(bert))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_s_checkpoint_gives_the_states_that_the_paper_defines(family, expected, tmp_path):
    stored = store(write_checkpoint(tmp_path / family, family))
    np.testing.assert_allclose(encoder_of(stored)(IDS), expected(IDS), atol=1e-5)
    assert (stored.record.architecture.max_length, stored.record.licence, stored.record.prefix) == (66, "mit", "")


@given(st.lists(st.lists(st.integers(0, 2999), min_size=2, max_size=66), max_size=12))
def test_an_encoding_depends_on_its_text_alone(encoder, expected, texts):
    np.testing.assert_allclose(encoder(texts), expected(texts), atol=1e-5)


def test_old_names_and_bfloat16_give_nearly_the_same_encodings(expected, tmp_path):
    file = write_checkpoint(tmp_path / "bert") / "model.safetensors"
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in load_file(file).items()
    }
    save_file({name: values.astype(ml_dtypes.bfloat16) for name, values in renamed.items()}, file)
    np.testing.assert_allclose(encoder_of(store(file.parent), tf.bfloat16)(IDS), expected(IDS), atol=0.05)


@pytest.mark.parametrize(
    ("name", "options", "prefix"),
    [
        ("intfloat/multilingual-e5-base", {}, "query: "),
        ("acme/one5-small", {"prompts": {"query": "q: "}}, ""),
        ("acme/other", {"prompts": {"classify": "c: "}, "default_prompt_name": "classify"}, "c: "),
    ],
)
def test_a_checkpoint_s_own_prompt_is_found(name, options, prefix, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "bert")
    (checkpoint / "config_sentence_transformers.json").write_text(json.dumps(options))
    assert store(checkpoint, name).record.prefix == prefix


def with_config(**changes):
    def change(folder):
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (with_config(model_type="mpnet"), "its family is mpnet, and textmill runs BERT, DistilBERT"),
        (with_config(auto_map={"AutoModel": "own.Model"}), "code of its own"),
        (with_config(position_embedding_type="alibi"), "position_embedding_type=alibi"),
        (with_config(num_hidden_layers=4), "its weights lack encoder.layer.3"),
        (with_config(intermediate_size=8), "other sizes"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("version https://git-lfs"), "damaged"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
    ],
)
def test_a_checkpoint_that_cannot_be_run_rightly_is_refused_with_the_cause(damage, cause, tmp_path):
    damage(write_checkpoint(tmp_path / "bert"))
    with pytest.raises(InputError, match=f"Cannot use the encoder tiny: .*{cause}"):
        store(tmp_path / "bert")


def test_trained_layers_give_the_same_states_as_frozen_ones(expected, tmp_path):
    stored = store(write_checkpoint(tmp_path / "bert"))
    transformer = Transformer(stored.record.architecture, stored.weights(), trained_layers=range(1, LAYERS))
    np.testing.assert_allclose(encode(transformer, tf.ragged.constant(IDS, tf.int64)), expected(IDS), atol=1e-5)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.integers(0, 1000))
def test_hiding_tokens_uncovers_no_padding_and_leaves_no_text_empty(lengths, seed):
    tokens = TokenVectors.of(tf.ragged.constant([[0] * length for length in lengths]), tf.ones([1, 2]))
    left = tokens.with_hidden_tokens(0.9, tf.constant([seed, 0])).is_token.numpy()
    assert (left <= tokens.is_token.numpy()).all() and left[:, 0].all()


def test_about_the_given_share_of_tokens_is_hidden():
    tokens = TokenVectors.of(tf.ragged.constant([[0] * 100] * 100), tf.ones([1, 2]))
    assert np.mean(tokens.with_hidden_tokens(0.2, tf.constant([1, 2])).is_token) == pytest.approx(0.8, abs=0.02)
