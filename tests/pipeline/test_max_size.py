"""`--max-size` through the whole pipeline. tests/models/classifiers/test_contract.py shrinks every model."""

import json
import random
import re
import shutil
import subprocess
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest

from textmill.config.errors import InputError
from textmill.config.sections.export import ExportSettings
from textmill.formats.records.manifest import ClassifierManifest
from textmill.models.classifiers.shrinking.encoders import EncoderShrinker
from textmill.models.classifiers.shrinking.limit import SizeLimit
from textmill.models.classifiers.training.loop import TrainingLoop
from textmill.serving import load
from textmill.serving.explain import explain
from textmill.serving.inspection import Inspector
from tiny_encoders import reviews_with_rare_words, write_checkpoint

CAUTIOUS = {"model": "ngram", "epochs": 2, "off_topic": 0.1, "target_precision": 0.9}


def disk_usage(folder):
    return int(subprocess.check_output(["du", "-sb", folder]).split()[0])


def least_named_by(error):
    return re.search(r"The least that works is --max-size ([\d.]+[KM]B)\.", str(error.value))[1]


@pytest.fixture(scope="module")
def wordy(reviews):
    """Reviews with so many words of no meaning that their model is large."""

    def make(count, seed):
        chance = random.Random(seed)
        noise = [" ".join(f"{chance.randrange(1500) * 7919**3:x}" for _ in range(4)) for _ in range(count)]
        return [(f"{text} {more}", label) for (text, label), more in zip(reviews(count, seed), noise, strict=True)]

    return make


@pytest.fixture(scope="module")
def night(train_here, wordy, write_table, tmp_path_factory):
    """A run that asks for too little, and then one that asks for what the error named."""
    folder = tmp_path_factory.mktemp("small")
    data, out = write_table(folder / "data.csv", wordy(1500, 0)), folder / "out"
    with mock.patch.object(TrainingLoop, "run") as training, pytest.raises(InputError) as error:
        train_here(data, out, {"classifier": CAUTIOUS}, max_size="20KB")
    training.assert_not_called()
    least = least_named_by(error)

    def train(**settings):
        return train_here(data, out, {"classifier": CAUTIOUS} | settings, max_size=least)

    return SimpleNamespace(
        data=data, out=out, train=train, limit=ExportSettings(max_size=least).max_size, result=train()
    )


def test_the_least_size_is_published_nearly_filled_and_described(night):
    result, notes = night.result, " ".join(night.result.notes)
    assert result.outcome == "published" and result.metrics["accuracy"] > 0.95
    assert 0.85 * night.limit < disk_usage(result.model_dir) <= night.limit < 200_000
    after = re.search(r"To fit \d+KB, the model went from \S+ to \d+KB, and .* from \S+ to ([\d.]+)%", notes)[1]
    assert f"{100 * result.validation['accuracy']:.1f}" == after
    kept, words = (int(own.replace(",", "")) for own in re.search(r"keeps (\S+) of its (\S+) words", notes).groups())
    assert len((result.model_dir / "assets" / "word").read_text().splitlines()) - 1 == kept < words
    assert notes.count("For a precision of") == notes.count("Texts that fit no class") == 1


def test_it_explains_and_turns_away_foreign_texts_but_few_others(night, wordy):
    classifier = load(night.out)
    assert max(explain(classifier, "the plot is quite awful").words, key=lambda own: own.effect).text == "awful"
    assert not classifier.predict(["umbrella forecast tomorrow"])[0]["accepted"]
    assert np.mean([answer["accepted"] for answer in classifier.predict([t for t, _ in wordy(400, 1)])]) > 0.85


def test_training_it_again_gives_the_same_version_and_more_rows_the_next(night, wordy, write_table, cli, tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text("".join(f"{text}\n" for text, _ in wordy(300, 2)))
    assert not json.loads(cli("monitor", night.out, texts, "--json").stdout)["drifted"]

    for export in night.out.glob("artifacts/classifier_trainer/model/*/*/saved_model.pb"):
        export.unlink()
    again = night.train()
    assert again.outcome == "unchanged" and not again.steps["classifier_trainer"]["cached"]

    write_table(night.data, wordy(1500, 0) + wordy(200, 3))
    later = night.train()
    assert (later.outcome, later.drift) == ("published", []) and disk_usage(later.model_dir) <= night.limit


def test_a_limit_that_fails_after_training_costs_no_second_training(train_here, reviews, write_table, tmp_path):
    data, settings = write_table(tmp_path / "data.csv", reviews(200)), {"classifier.epochs": 2}
    with mock.patch.object(SizeLimit, "check"):
        with pytest.raises(InputError, match="not have to train again") as error:
            train_here(data, tmp_path / "out", settings, model="ngram", max_size="20KB")
        with mock.patch.object(TrainingLoop, "run") as training:
            result = train_here(data, tmp_path / "out", settings, model="ngram", max_size=least_named_by(error))
    training.assert_not_called()
    assert result.outcome == "published"


def test_a_small_encoder_still_knows_the_words_that_training_lacks(train_here, write_table, tmp_path):
    sizes = {"data": 300, "validation": 700, "test": 300}
    files = {name: write_table(tmp_path / f"{name}.csv", reviews_with_rare_words(n, name)) for name, n in sizes.items()}
    shrink, shallow = SizeLimit.shrink, tmp_path / "shallow"

    def drop_a_layer_of_a_copy_too(limit, ensemble, manifest, export):
        """These layers are so tiny that no limit would call for it."""
        with mock.patch.object(EncoderShrinker, "within", lambda shrinker, _: shrinker.shrunk(2, 0)):
            shrink(limit, ensemble, manifest, shutil.copytree(export, shallow))
        shrink(limit, ensemble, manifest, export)

    settings = {"encoder": {"fine_tune": True, "epochs": 1}, "classifier": {"refit": False, "model": "ngram"}}
    with mock.patch.object(SizeLimit, "shrink", drop_a_layer_of_a_copy_too):
        encoder = write_checkpoint(tmp_path / "tiny")
        result = train_here(out=tmp_path / "out", settings=settings, encoder=encoder, max_size="500KB", **files)
    assert (result.outcome, result.model) == ("published", "ngram+fine-tuned-encoder")

    texts, labels = zip(*reviews_with_rare_words(300, "new"), strict=True)
    for layers, export in (3, result.model_dir), (2, shallow):
        manifest, inspector = ClassifierManifest.read(export), Inspector(export)
        assert f"keeps {layers} of its 3 layers" in " ".join(manifest.training.notes) and disk_usage(export) <= 500_000
        inspected = inspector.inspect(pa.array(texts))
        assert inspector.is_cascade and np.mean(inspected.scores.argmax(1) == (np.array(labels) == "pos")) > 0.97
        assert np.mean(inspected.fit < manifest.fit.least) < 0.15
