"""What every classifier must do, from raw text to its export. Registering a model is enough to have it tested."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_transform as tft

import warm_python
from textmill.components import classifier_trainer
from textmill.components.classifier_trainer import read_rows
from textmill.components.io.artifacts import read_table
from textmill.config.sections.classifier import ClassifierSettings
from textmill.formats.records.manifest import ClassifierManifest
from textmill.models.classifiers.networks.registry import features_read_by, model_names
from textmill.models.classifiers.prediction import RowPredictor
from textmill.models.classifiers.shrinking.limit import SizeLimit
from textmill.pipeline import make_job
from textmill.pipeline.runner.nodes import CompiledRun
from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace
from textmill.serving import load, probe
from textmill.transforms.tokenizer import FIRST_UNKNOWN
from textmill.transforms.vocabulary import read_alphabet, read_vocabulary

ODD_TEXTS = ["", "   ", "@ .", "ok", "dull", "witty", "superb " * 200]
SECRET, OTHER_SECRET = "4111111111111111", "hunterxq"
"""Tokens of one text each. The first is there twice, and so is its text."""

CASES = [(model, features_read_by(model).tokenizer or "word") for model in model_names()] + [("average", "subword")]
SMALL = {"filters": 16, "lstm_layers": [16], "gru_units": 8, "epochs": 8, "batch_size": 16, "refit": False}
SMALL_SIZE = 220_000


@pytest.fixture(scope="module")
def toy(reviews):
    secrets = [(f"dull {SECRET} {SECRET}", "neg")] * 2 + [(f"witty {OTHER_SECRET}", "pos")]
    return [*reviews(160), ("@ .", "neg"), ("ok", "pos"), *secrets]


@pytest.fixture(scope="module")
def transformed(toy, reviews, write_table, tmp_path_factory):
    folder, done = tmp_path_factory.mktemp("contract"), {}
    data = write_table(folder / "toy.csv", toy)
    held_out = {name: write_table(folder / f"{name}.csv", reviews(20, name)) for name in ("validation", "test")}

    def outputs(tokenizer):
        if tokenizer not in done:
            job = make_job("train", folder / "out", {"text.tokenizer": tokenizer}, data=data, **held_out)
            workspace, run = Workspace.create(job.out), CompiledRun(job, tokenizer)
            run.run("text_ingest")
            run.run("transform")
            done[tokenizer] = History(workspace).run(tokenizer).steps["transform"].outputs
        return done[tokenizer]["transform_graph"].uri, done[tokenizer]["transformed_examples"].uri

    return outputs


def trainer_args(transformed, tokenizer, folder, **settings):
    graph, examples = transformed(tokenizer)
    config = {"classifier": ClassifierSettings(**settings).model_dump(), "seed": 0, "cpu_devices": 1, "code": ""}
    return SimpleNamespace(
        custom_config=config | {"tensorboard": str(folder / "board"), "checkpoints": str(folder / "checkpoints")},
        serving_model_dir=str(folder / "export"),
        transform_output=graph,
        train_files=[f"{examples}/Split-train/*"],
        eval_files=[f"{examples}/Split-validation/*"],
        base_model=None,
        hyperparameters=None,
    )


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def exported(request, transformed, tmp_path_factory):
    (model, tokenizer), folder = request.param, tmp_path_factory.mktemp("model")
    faster = {"learning_rate": 0.03, "dropout": 0, "decay": True, "lstm_pooling": "max"} if model == "bilstm" else {}
    args = trainer_args(transformed, tokenizer, folder, model=model, **SMALL | faster)
    args.custom_config["export"] = {"max_size": "1GB"}
    shrink, small = SizeLimit.shrink, folder / "small"

    def shrink_a_copy_too(limit, ensemble, manifest, export):
        shrink(limit, ensemble, manifest, export)
        shrink(replace(limit, max_size=SMALL_SIZE), ensemble, manifest, shutil.copytree(export, small))

    with (
        mock.patch.object(classifier_trainer, "write_export", wraps=classifier_trainer.write_export) as watched,
        mock.patch.object(SizeLimit, "shrink", shrink_a_copy_too),
    ):
        classifier_trainer.run_fn(args)
    networks, calibration, task, *_ = watched.call_args.args
    return SimpleNamespace(args=args, networks=networks, calibration=calibration, task=task, small=small)


@pytest.fixture(scope="module")
def export(exported):
    return Path(exported.args.serving_model_dir)


@pytest.fixture(scope="module")
def classifier(export):
    return load(export)


def test_it_learns_a_toy_set(classifier, toy):
    texts, labels = zip(*toy[:160], strict=True)
    assert np.mean([a["label"] == label for a, label in zip(classifier.predict(texts), labels, strict=True)]) >= 0.97


def test_scores_are_probabilities_that_depend_on_the_text_alone(classifier):
    together = classifier.answer(ODD_TEXTS).scores
    alone = np.concatenate([classifier.answer([text]).scores for text in ODD_TEXTS])
    np.testing.assert_allclose(together, alone, atol=1e-5)
    np.testing.assert_allclose(together.sum(1), 1, atol=1e-5)
    assert together[ODD_TEXTS.index("witty"), 1] > together[ODD_TEXTS.index("dull"), 1]
    assert classifier.predict([]) == []


def test_the_c_loader_that_tf_serving_uses_gives_the_same_scores_on_both_signatures(export, classifier):
    request = tf.train.Example()
    request.features.feature["text"].bytes_list.value.append(b"a witty film")
    script = f"""
import sys, pathlib
from textmill.serving.probe import check
export = pathlib.Path(sys.argv[1])
session = check(export)
answers = session.run("serving_default", [b"a witty film"]), session.run("classify", [{request.SerializeToString()!r}])
assert "tensorflow" not in sys.modules and set(answers[1]) == {{"classes", "scores"}}
assert answers[1]["classes"].tolist() == [[b"neg", b"pos"]]
print(*(answer["scores"][0, 1] for answer in answers))
"""
    done = subprocess.run(
        [warm_python.program("python"), "-c", script, export], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    expected = classifier.answer(["a witty film"]).scores[0, 1]
    np.testing.assert_allclose(np.array(done.stdout.split(), float), [expected] * 2, atol=1e-5)


def test_the_export_answers_raw_text_as_the_trained_networks_answer_stored_features(exported, classifier):
    args = exported.args
    stored = read_rows(args.eval_files, classifier.labels)
    logits = np.stack([RowPredictor(network, exported.task).logits(stored) for network in exported.networks])
    expected = exported.calibration.blend.scores(logits)
    (raw,) = Path(args.transform_output).parents[2].glob("text_ingest/examples/*/Split-validation/*")
    np.testing.assert_allclose(classifier.answer(read_table(str(raw))["text"].to_pylist()).scores, expected, atol=1e-5)


def test_it_shrinks_to_a_size_limit_and_answers_nearly_as_before(exported, export, classifier, toy, warm_children):
    sizes = [sum(path.stat().st_size for path in folder.rglob("*")) for folder in (exported.small, export)]
    assert sizes[0] <= SMALL_SIZE < sizes[1]
    assert not any("To fit" in note for note in ClassifierManifest.read(export).training.notes)
    assert probe.failure(exported.small) is None
    small, texts = load(exported.small), [*ODD_TEXTS, *(text for text, _ in toy[:30])]
    together = small.answer(texts).scores
    np.testing.assert_allclose(together, np.concatenate([small.answer([text]).scores for text in texts]), atol=1e-5)
    np.testing.assert_allclose(together, classifier.answer(texts).scores, atol=0.05)


def test_no_token_of_a_single_training_text_can_be_read_in_the_export(exported, export):
    (raw,) = Path(exported.args.transform_output).parents[2].glob("text_ingest/examples/*/Split-train/*")
    training_texts = " ".join(read_table(str(raw))["text"].to_pylist())
    assert (training_texts.count(SECRET), training_texts.count(OTHER_SECRET)) == (4, 1)
    content = b"".join(file.read_bytes() for file in export.rglob("*") if file.is_file())
    assert b"gorgeous" in content and SECRET[:8].encode() not in content and OTHER_SECRET[:5].encode() not in content


def test_the_graph_gives_the_stored_ids_and_the_vocabulary_lists_them_in_order(transformed, tmp_path):
    args = trainer_args(transformed, "word", tmp_path)
    layer = tft.TFTransformOutput(args.transform_output).transform_features_layer()
    vocabulary = read_vocabulary(args.transform_output)
    ids = layer({"text": tf.constant([*vocabulary.tokens, "zebra the " * 100])})["word"].numpy()
    assert ids[:-1, 0].tolist() == list(range(1, len(vocabulary.tokens) + 1))
    assert ids.shape[1] == 64 and not ids[:-1, 1:].any() and ids[-1].all()

    rows = read_rows(args.train_files, ["neg", "pos"])
    stored = np.concatenate([pool["word"].combine_chunks().flatten() for pool in rows.pools(["word"])])
    assert np.bincount(stored[stored < FIRST_UNKNOWN])[1:].tolist() == vocabulary.counts.tolist()


def test_the_learned_alphabet_is_that_of_the_training_texts(transformed):
    alphabet = read_alphabet(transformed("char")[0])
    assert alphabet[0] == " " and set("witydul") <= set(alphabet) and "z" not in alphabet
