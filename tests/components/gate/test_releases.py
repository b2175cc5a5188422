"""The gate and the Pusher in the real pipeline."""

import json
import random
import shutil
import uuid

import pytest
import tensorflow as tf

from textmill.components.gate.vectors import judge_export
from textmill.config.sections.word2vec import Word2VecSettings
from textmill.pipeline import make_job
from textmill.pipeline.runner.finish import finish
from textmill.pipeline.runner.nodes import CompiledRun
from textmill.serving.store import Store

QUICK = {"classifier.model": "ngram", "classifier.refit": False}


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, rows, write_table, train_here):
    folder = tmp_path_factory.mktemp("releases")
    assert train_here(write_table(folder / "data.csv", rows(2000)), folder / "out", QUICK).outcome == "published"
    return folder


@pytest.fixture
def out(first_night, tmp_path):
    return shutil.copytree(first_night / "out", tmp_path / "out")


def test_a_useful_but_worse_model_is_refused_and_the_run_says_what_it_found(out, rows, write_table, cli, tmp_path):
    data = write_table(tmp_path / "data.csv", rows(2040)[5:])
    worse = ["--model", "ngram", "--set", "classifier.refit=false", "--set", "classifier.max_ngrams=60"]
    said = cli("train", data, "--out", out, *worse, status=3).stdout
    result = json.loads(cli("train", data, "--out", out, *worse, "--json", status=3).stdout)

    assert result["score"]["interval"][0] > 0.55 and result["comparisons"][0]["interval"][1] < 0
    (reason,) = result["reasons"]
    assert "a fall beyond gate.tolerance" in reason and "classifier.max_ngrams went from unset to 60" in reason
    assert (result["compared_with"], sum(result["classes"].values())) == (1, 2035)
    assert "2,035 rows (" in said and "in 2 classes" in said
    for page in (said, (out / "report.html").read_text()):
        assert "Since version 1: 40 rows new, 5 gone, 0 relabelled." in page
        assert "Against version 1: Accuracy went from" in page and "No drift" in page
        assert f"accuracy {result['score']['value']:.1%} (95% interval" in page


def test_a_verdict_on_a_version_that_is_no_longer_served_is_refused(out, first_night, warm_children):
    job, run_id = make_job("train", out, QUICK, data=first_night / "data.csv"), uuid.uuid4().hex
    run = CompiledRun(job, run_id)
    *steps, pusher = run.nodes
    for name in steps:
        run.run(name)
    store = Store(out, "classifier")
    overtaking = shutil.copytree(store.served().path, store.folder / "2")
    run.run(pusher)

    result = finish(job, run_id)
    assert (result.outcome, result.blessed, result.model_dir) == ("refused", False, overtaking)
    assert "judged against version 1, but version 2 is served now" in result.reasons[0]


def give_another_input_name(version):
    class Foreign(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "sentence")])
        def answer(self, sentence):
            return {"scores": tf.ones([tf.size(sentence), 2])}

    model = Foreign()
    tf.saved_model.save(model, str(version.path), model.answer)


DAMAGE = {
    "another input name": give_another_input_name,
    "no manifest": lambda version: (version.path / "assets.extra/manifest.json").unlink(),
    "a corrupt manifest": lambda version: (version.path / "assets.extra/manifest.json").write_text("{"),
    "a corrupt record": lambda version: (version.private / "record.json").write_text("{"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_force_gets_past_a_broken_or_foreign_classifier(out, first_night, train_here, damage):
    DAMAGE[damage](Store(out, "classifier").served())
    result = train_here(first_night / "data.csv", out, QUICK, force=True)
    assert result.version == 2
    if damage != "a corrupt record":  # which leaves a model that can still be compared with
        assert result.outcome == "forced" and "cannot be compared with" in result.reasons[0]


@pytest.mark.parametrize("file", ["vectors.npy", "words.txt", "manifest.json"])
@pytest.mark.parametrize(
    "damage", [lambda file: file.unlink(), lambda file: file.write_bytes(random.Random(0).randbytes(9))]
)
def test_broken_served_vectors_are_a_refusal_that_force_can_override(embedded, tmp_path, warm_children, file, damage):
    served = Store(shutil.copytree(embedded, tmp_path / "out"), "embeddings").served()
    damage(served.path / "assets.extra" / file)
    verdict = judge_export(Store(embedded, "embeddings").served().path, served, Word2VecSettings())
    assert not verdict.broken and "cannot be compared with" in verdict.reasons[0] and "--force" in verdict.reasons[0]
