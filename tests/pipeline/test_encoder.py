"""Runs with `--encoder`, on tiny checkpoints, and on a real one where the hub can be reached."""

import json
import logging
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from local_hub import local_hub
from textmill.config.errors import InputError
from textmill.formats.records.manifest import ClassifierManifest
from textmill.models.encoders.choice import ENGLISH
from textmill.models.encoders.sources import find_checkpoint
from textmill.pipeline import make_job
from textmill.pipeline.runner import child
from textmill.serving import load
from textmill.serving.explain import explain
from tiny_encoders import FILLER, RARE, reviews_with_rare_words, write_checkpoint

FROZEN = {"encoder.fine_tune": False, "classifier.refit": False}
ODD_TEXTS = ["", "  ", "[SEP] <s> <pad>", "Café 电影 😀", "witty", f"the {RARE['neg'][0]}", "superb film " * 5000]


def assert_scores_depend_on_the_text_alone(classifier):
    alone = np.concatenate([classifier.answer([text]).scores for text in ODD_TEXTS])
    np.testing.assert_allclose(classifier.answer(ODD_TEXTS).scores, alone, atol=1e-5)
    assert classifier.predict([]) == []


def encoder_of(result):
    return ClassifierManifest.read(result.model_dir).settings.encoder


@pytest.fixture(scope="module")
def first_night(train_here, write_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    sizes = {"data": 500, "validation": 700, "test": 400}
    files = {
        name: write_table(folder / f"{name}.csv", reviews_with_rare_words(size, name)) for name, size in sizes.items()
    }
    with local_hub(folder / "cache") as hub:
        commit = hub.push("acme/tiny", write_checkpoint(folder / "first"))
        result = train_here(out=folder / "out", settings=FROZEN, encoder="acme/tiny", **files)
    return SimpleNamespace(out=folder / "out", files=files, commit=commit, result=result)


def test_the_encoder_answers_what_the_ngrams_cannot_and_reads_only_those_texts(first_night):
    result, notes = first_night.result, " ".join(first_night.result.notes)
    assert (result.outcome, result.model) == ("published", "ngram+encoder")
    assert float(re.search(r"ngram: validation accuracy ([\d.]+)", notes)[1]) < 90 and result.metrics["accuracy"] > 0.98
    assert 25 < int(re.search(r"unsure of: (\d+)%", notes)[1]) < 75
    assert f"acme/tiny at {first_night.commit[:12]} (BERT" in notes and "licence mit" in notes
    assert not ClassifierManifest.read(result.model_dir).needs_text_ops
    assert_scores_depend_on_the_text_alone(load(first_night.out))


def test_explain_finds_the_telling_word_in_either_stage_of_the_cascade(first_night):
    classifier = load(first_night.out)
    for word in "awful", RARE["neg"][1]:
        text = f"the film is quite {word} and a story"
        found = explain(classifier, text)
        assert (found.label, max(found.words, key=lambda own: own.effect).text) == ("neg", word)
        assert all(
            abs(own.effect) < max(own.effect for own in found.words) / 3 for own in found.words if own.text != word
        )
        assert found.confidence == pytest.approx(classifier.predict([text])[0]["confidence"], abs=1e-6)


def test_later_nights_keep_the_revision_need_no_hub_and_encode_only_new_rows(
    first_night, train_here, write_table, tmp_path, caplog
):
    out = shutil.copytree(first_night.out, tmp_path / "moved")
    rows = reviews_with_rare_words(500, "data") + [(f"the new film {word}", "pos") for word in RARE["pos"][:5]]
    files = first_night.files | {"data": write_table(tmp_path / "data.csv", rows)}

    def night(**settings):
        caplog.clear()
        with caplog.at_level(logging.INFO, "textmill"):
            return train_here(out=out, settings=FROZEN | settings, encoder="acme/tiny", **files)

    with local_hub(tmp_path / "empty cache") as hub:
        newer = hub.push("acme/tiny", write_checkpoint(tmp_path / "newer", seed=1))
        second = night()
        assert (second.outcome, encoder_of(second).revision, hub.requests) == ("published", first_night.commit, [])
        assert "Encoded 5 new texts" in caplog.text

        upgraded = night(**{"encoder.revision": "main", "gate.worst_drop": 0.2})
        assert (upgraded.outcome, encoder_of(upgraded).revision) == ("published", newer)
        assert "Encoded 1," in caplog.text

        # The step of the first night still matches these settings, but no longer what is served.
        assert encoder_of(night()).revision == newer


@pytest.mark.parametrize("family", ["roberta", "xlm-roberta"])
def test_fine_tuning_on_two_devices_learns_several_labels_and_abstains(family, train_here, reviews, tmp_path):
    rows = [
        {"text": f"{text} {'!' * (row % 2)}", "labels": [label, *["loud"] * (row % 2)]}
        for row, (text, label) in enumerate(reviews(400, words={"pos": "witty", "neg": "dull"}))
    ]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    settings = {
        "encoder": {"fine_tune": True, "blend": False, "epochs": 14, "learning_rate": 0.02},
        "classifier": {"target_precision": 0.8, "refit": False},
        "runtime": {"cpu_devices": 2},
    }
    checkpoint = write_checkpoint(tmp_path / "private folder" / family, family)
    result = train_here(tmp_path / "rows.jsonl", tmp_path / "out", settings, encoder=checkpoint)

    assert (result.outcome, result.model) == ("published", "fine-tuned-encoder")  # so TF Serving's loader has run it
    history = ClassifierManifest.read(result.model_dir).training.history[result.model]
    assert history[-1].validation_loss < history[0].validation_loss / 2 and result.metrics["micro_f1"] > 0.85
    assert "private folder" not in (result.model_dir / "assets.extra/manifest.json").read_text()
    classifier = load(tmp_path / "out")
    assert {"accepted", "labels"} <= set(classifier.predict(["witty !"])[0])
    assert_scores_depend_on_the_text_alone(classifier)


def test_fine_tuning_on_many_classes_hides_tokens_only_in_training(train_here, write_table, tmp_path):
    letters = "abcdefghijklmnopqrst"
    rows = [(f"{' '.join(letter * 4)} {word}", letter) for letter in letters for word in FILLER]
    settings = {"encoder": {"blend": False}, "classifier": {"refit": False}}
    data, checkpoint = write_table(tmp_path / "data.csv", rows), write_checkpoint(tmp_path / "bert")
    result = train_here(data, tmp_path / "out", settings, encoder=checkpoint)
    assert result.model == "fine-tuned-encoder" and result.metrics["accuracy"] > 0.9
    assert_scores_depend_on_the_text_alone(load(tmp_path / "out"))


def test_an_encoder_that_knows_nothing_of_the_texts_is_left_out(train_here, reviews, write_table, tmp_path):
    codes = {"pos": "qя1 qя2 qя3", "neg": "qю1 qю2 qю3"}  # all are the unknown token
    data = write_table(tmp_path / "data.csv", reviews(400, words=codes))
    result = train_here(data, tmp_path / "out", model="ngram", encoder=write_checkpoint(tmp_path / "bert"))
    assert result.model == "ngram" and any("The encoder is left out" in note for note in result.notes)
    assert not any(note.startswith("fine-tuned") for note in result.notes)


def test_a_swollen_process_hands_on_the_steps_that_are_left(first_night, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(child, "MOST_BYTES_TO_GO_ON", 0)
    out = shutil.copytree(first_night.out, tmp_path / "out")
    job, steps, handed_on = make_job("train", out, FROZEN, encoder="acme/tiny", **first_night.files), None, []
    with caplog.at_level(logging.INFO, "textmill"):
        while steps is None or steps:
            child._run(job, "night", steps)
            *_, last_but_one, last = (json.loads(line.message) for line in caplog.records if line.name == "textmill")
            handed_on.append(steps := last.get("steps_left", []))
    assert [left[:1] for left in handed_on] == [["classifier_trainer"], ["evaluator"], []]
    assert last_but_one["result"]["outcome"] == "unchanged"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--encoder", "acme/tiny"], "Cannot fetch the encoder acme/tiny"),
        (["--encoder", "gpt"], "its family is gpt2"),
        (["--encoder", "auto", "--set", "encoder.revision=main"], "Give --encoder NAME"),
        (["--encoder", "auto", "--set", "encoder.blend=false", "--model", "cnn"], "Leave out --model"),
    ],
)
def test_an_encoder_that_cannot_be_had_is_a_message_and_status_2(
    options, advice, cli, reviews, write_table, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # else it would try that address for half a minute
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    (tmp_path / "gpt").mkdir()
    (tmp_path / "gpt/config.json").write_text('{"model_type": "gpt2"}')
    write_table(tmp_path / "data.csv", reviews(60))
    assert advice in cli("train", "data.csv", "--out", "out", *options, cwd=tmp_path, status=2).stderr


def test_auto_with_the_real_encoder_knows_words_that_no_row_has(train_here, reviews, write_table, tmp_path):
    try:
        find_checkpoint(ENGLISH.name, ENGLISH.revision)
    except InputError as error:
        pytest.skip(error.message)
    data = write_table(tmp_path / "data.csv", reviews(200))
    result = train_here(data, tmp_path / "out", FROZEN | {"encoder.blend": False}, encoder="auto")
    assert any(f"in English. The encoder is {ENGLISH.name}" in note and "133 MB" in note for note in result.notes)
    answers = load(tmp_path / "out").predict(["a wonderful, delightful movie", "a boring and terrible movie"])
    assert [answer["label"] for answer in answers] == ["pos", "neg"]
