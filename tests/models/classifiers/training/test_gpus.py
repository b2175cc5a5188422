"""Every model's training steps can run on a GPU. Only the last test needs one."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from gpu_kernels import needs_cuda_build, nodes_of, without_gpu_kernel

from textmill.config.sections.classifier import ClassifierSettings, Optimizer
from textmill.config.sections.encoder import EncoderSettings
from textmill.models import devices
from textmill.models.classifiers.encoder_data import EncoderData
from textmill.models.classifiers.networks.encoder import FINE_TUNED, FROZEN
from textmill.models.classifiers.networks.parts import ngram_weights
from textmill.models.classifiers.networks.registry import MODELS
from textmill.models.classifiers.task import Task
from textmill.models.classifiers.training.input import TrainingInput
from textmill.models.classifiers.training.steps import TrainingSteps
from textmill.models.encoders.encoding import ENCODING
from textmill.models.encoders.stored import StoredEncoder
from textmill.serving import load
from textmill.transforms.pretrained.tokenizer import ENCODER_IDS
from tiny_encoders import WIDTH, reviews_with_rare_words, write_checkpoint

pytestmark = needs_cuda_build
SMALL = {"widths": [2], "lstm_layers": [4], "batch_size": 4}


def host_ops(builder, rows, replicas=1, **settings):
    """The ops of the compiled steps that have no GPU kernel, apart from the one that takes a batch from the host."""
    strategy = devices.mirrored_strategy(replicas)
    with strategy.scope():
        network, blueprint = builder.build(ClassifierSettings(**SMALL | settings), rows)
    batches = TrainingInput(network, rows, 9, 4, strategy, seed=0).batches()
    assert all(type(spec) is tf.TensorSpec for spec in tf.nest.flatten(batches.element_spec, expand_composites=True))
    steps = TrainingSteps(network, builder.task, blueprint.recipe, strategy, 3, 1.0)
    step, sums = tf.constant(0, tf.int64), tf.zeros(2, tf.float64)
    nodes = nodes_of(steps.run.get_concrete_function(batches, step, step, sums).graph)
    assert {"While", "IteratorGetNext"} <= {node.op for node in nodes}  # so steps follow each other without Python
    return without_gpu_kernel(node for node in nodes if node.op != "IteratorGetNext")


def test_the_check_finds_an_op_or_a_type_that_a_gpu_lacks():
    table, rows = tf.Variable(tf.ones([2, 2])), tf.constant([0])

    @tf.function(autograph=False)
    def step():
        numbers = dict.fromkeys(["lr", "rho", "momentum", "epsilon"], 0.5)
        handles = dict.fromkeys(["var", "ms", "mom"], table.handle)
        tf.raw_ops.ResourceSparseApplyRMSProp(grad=table[:1], indices=rows, **handles, **numbers)
        return tf.unique(rows), tf.unique(tf.cast(rows, tf.uint64)), tf.matmul([[1]], [[1]])

    found = without_gpu_kernel(nodes_of(step.get_concrete_function().graph))
    assert {"ResourceSparseApplyRMSProp", "MatMul"} <= {op.partition("(")[0] for op in found}
    assert not [op for op in found if op.startswith("Unique(T=int32")]


@pytest.mark.parametrize("model", MODELS)
def test_every_op_of_a_models_steps_has_a_gpu_kernel(model, builder_of, few_rows):
    assert host_ops(builder_of(), few_rows, model=model) == set()


@pytest.mark.parametrize("optimizer", [name for name in get_args(Optimizer) if name != "adam"])
def test_so_has_every_optimiser_on_two_replicas(optimizer, builder_of, few_rows):
    settings = {"optimizer": optimizer, "clip_norm": 1, "warmup": 0.4, "decay": True, "l2": 0.1}
    assert host_ops(builder_of(), few_rows, replicas=2, model="average", **settings) == set()


@pytest.mark.parametrize("settings", [{"model": "ngram"}, {"model": "bilstm", "lstm_pooling": "max"}], ids=str)
def test_so_have_votes_and_pooling_with_several_labels(settings, builder_of, few_rows, monkeypatch):
    monkeypatch.setattr(ngram_weights, "MOST_IN_FULL_ROWS", 4)
    task = Task.of({"a": 1, "b": 1}, True, ClassifierSettings())
    assert host_ops(builder_of(task=task), few_rows, **settings) == set()


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("encoder") / "bert")


@pytest.mark.parametrize(("model", "dtype"), [(FROZEN, "float32"), (FINE_TUNED, "float32"), (FINE_TUNED, "bfloat16")])
def test_so_has_each_encoder_network(model, dtype, checkpoint, builder_of, few_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "fastest_dtype", lambda: tf.as_dtype(dtype))
    (table,) = few_rows.read([])
    encodings = pa.array(list(np.random.default_rng(0).random((len(table), 2 * WIDTH), np.float32)))
    table = table.append_column(ENCODING, encodings).append_column(ENCODER_IDS, table["word"])
    rows = replace(few_rows, read=lambda _: [table])
    encoder = EncoderData(EncoderSettings(), StoredEncoder.from_checkpoint(checkpoint, tmp_path, "", ""), *[rows] * 3)
    assert host_ops(replace(builder_of(), encoder=encoder), rows, model=model) == set()


@pytest.mark.skipif(not devices.has_gpu(), reason="needs a GPU")
@pytest.mark.parametrize("model", [*MODELS, FINE_TUNED])
def test_a_model_trained_on_a_gpu_answers_the_same_on_a_cpu(model, checkpoint, write_table, cold_cli, tmp_path):
    data, out = write_table(tmp_path / "data.csv", reviews_with_rare_words(400)), tmp_path / "out"
    with_encoder = ["--encoder", checkpoint, "--set", "encoder.blend=false"]
    options = with_encoder if model == FINE_TUNED else ["--model", model]
    assert "Trained on GPU:0" in cold_cli("train", data, "--out", out, "--force", *options).stderr
    (on_gpu,) = load(out).predict(["a witty film"])
    label, confidence, *_ = cold_cli("predict", out, "a witty film").stdout.split()  # that verb sees no GPU
    assert (label, float(confidence)) == (on_gpu["label"], pytest.approx(on_gpu["confidence"], abs=5e-3))
