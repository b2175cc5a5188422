"""A gensim user's story: phrases, subwords and whole terms, embeddings of texts, and then more text."""

import json
import random
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

import textmill
from textmill.formats.vectors.arrays import unit_length
from textmill.formats.vectors.space import VectorSpace

CITIES = ["new york", "hong kong", "paris", "london", "berlin", "madrid"]
CODE = ["c++", "python", "node.js", "haskell", "fortran", "<all>"]
SETTINGS = ["text.pretokenized=true", "word2vec={dim: 8, epochs: 30, phrases: true, subwords: true, threads: 1}"]


def write_corpus(path, count, topics):
    chance = random.Random(count)
    path.write_text("".join(" ".join(chance.sample(chance.choice(topics), 4)) + "\n" for _ in range(count)))
    return path


@pytest.fixture(scope="module")
def workspace(made_once, cli):
    def make(folder):
        corpus = write_corpus(folder / "corpus.txt", 600, [CITIES, CODE])
        cli("embed", corpus, "--out", folder / "out", *(f"--set={setting}" for setting in SETTINGS))

    return made_once("cities and code", make) / "out"


@pytest.fixture(scope="module")
def model(workspace):
    return textmill.load(workspace)


def test_phrases_and_terms_with_signs_are_words_and_a_typo_has_neighbours(workspace, cli):
    vectors = textmill.WordVectors.load(workspace)
    assert set(vectors) == {word.replace(" ", "_") for word in CITIES + CODE}
    assert {word for word, _ in vectors.most_similar("New York", topn=5)} < {city.replace(" ", "_") for city in CITIES}
    done = cli("neighbors", workspace, "pythn", "--count", 6)
    assert {line.split("\t")[0] for line in done.stdout.splitlines()} == set(CODE)
    assert "comes from its spelling" in done.stderr


def test_the_export_joins_phrases_and_spells_out_unknown_words_as_the_files_say(workspace, model):
    space = VectorSpace.load(workspace / "serving/embeddings/1")
    (new_york, cpp, typo, york, nothing), _ = space.text_terms(["new_york", "c++", "pythn", "york", "???"], [])
    expected = unit_length(np.array([new_york + cpp + 2 * typo, york, nothing, nothing]))
    np.testing.assert_allclose(model.embed(["pythn New  York C++ PYTHN", "york", "???", ""]), expected, atol=1e-3)

    paris, london, code = model.embed(["paris berlin", "hong kong london", "haskel c++"])
    assert paris @ london > 0.5 > 0 > paris @ code
    assert model.embed([]).shape == (0, 8)


def test_predict_writes_the_same_embeddings_in_each_format(workspace, model, cli, write_table, tmp_path):
    texts = [f"{city} {word}" for city in CITIES for word in CODE]
    source = write_table(tmp_path / "texts.csv", [(text, row) for row, text in enumerate(texts)], ("text", "id"))
    expected = model.embed(texts)

    cli("predict", workspace, "--input", source, "--output", tmp_path / "out.npy")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-6)
    on_beam = "runtime.beam_args=[--runner=FnApiRunner]"
    cli("predict", workspace, "--input", source, "--output", tmp_path / "out.parquet", "--keep", "id", "--set", on_beam)
    table = pq.read_table(tmp_path / "out.parquet")
    assert table["id"].to_pylist() == list(map(str, range(len(texts))))
    np.testing.assert_allclose(table["embedding"].to_pylist(), expected, atol=1e-6)
    printed = json.loads(cli("predict", workspace, texts[0], "--json").stdout)
    np.testing.assert_allclose(printed["embedding"], expected[0], atol=1e-6)
    assert ".parquet, .npy" in cli("predict", workspace, "a", "--output", tmp_path / "out.csv", status=2).stderr


def test_more_text_adds_words_once_and_keeps_stored_embeddings_comparable(
    workspace, model, cli, warm_children, tmp_path
):
    out = shutil.copytree(workspace, tmp_path / "out")
    more = write_corpus(tmp_path / "more.txt", 60, [[*CITIES, "san diego"], [*CODE, "rust"]])
    assert "cannot change" in cli("embed", more, "--out", out, "--from", out, "--set=word2vec.dim=9", status=2).stderr

    result = textmill.embed(more, out, start_from=out, settings={"word2vec.epochs": 30})
    assert (result.outcome, result.version) == ("published", 2)
    assert any("added 2" in note and "median cosine" in note for note in result.notes)
    continued = textmill.load(out)
    assert continued.vectors.most_similar("san diego")[0][0].replace("_", " ") in CITIES
    assert continued.vectors.most_similar("rust")[0][0] in CODE
    texts = ["new york paris", "c++ pythn"]
    assert (model.embed(texts) * continued.embed(texts)).sum(axis=1).min() > 0.95

    moved = out.rename(tmp_path / "moved")
    again = json.loads(cli("embed", more, "--out", moved, "--from", moved, "--set=word2vec.epochs=30", "--json").stdout)
    assert (again["outcome"], again["steps"]["word2vec_trainer"]["cached"]) == ("unchanged", True)
    commands = [run["command"] for run in json.loads(cli("runs", moved, "--json").stdout)["runs"]]
    assert all(f"--from {moved}/serving/embeddings/1 " in command for command in commands[1:])


def test_a_classifier_reads_whole_terms_and_starts_typos_from_their_spelling(
    workspace, train_here, write_table, tmp_path
):
    chance, topics = random.Random(0), {"city": ["paris", "london", "berlinn"], "code": ["c++", "node.js", "pythn"]}
    labels = chance.choices(list(topics), k=120)
    rows = [(f"{' '.join(chance.choices(topics[label], k=3))} {'x' * row}", label) for row, label in enumerate(labels)]
    settings = {"text.pretokenized": True, "classifier.epochs": 2, "classifier.refit": False}
    data = write_table(tmp_path / "data.csv", rows)
    notes = " ".join(train_here(data, tmp_path / "out", settings, model="average", vectors=workspace).notes)
    assert "cover 4 of the vocabulary's 6 words" in notes
    assert "The other 2 get a vector from their spelling" in notes


@pytest.mark.parametrize("ngrams", [0, 1000])
def test_a_classifier_gives_a_word_that_it_first_sees_when_serving_the_vector_of_its_spelling(
    ngrams, workspace, train_here, write_table, tmp_path
):
    chance, topics = random.Random(0), {"city": ["paris", "london", "berlin"], "code": ["c++", "node.js", "python"]}
    labels = chance.choices(list(topics), k=150)
    rows = [(f"{' '.join(chance.choices(topics[label], k=2))} {'x' * row}", label) for row, label in enumerate(labels)]
    settings = {"text.pretokenized": True, "classifier.embeddings": "static", "vectors.ngrams": ngrams}
    data = write_table(tmp_path / "data.csv", rows)
    train_here(data, tmp_path / "out", settings | {"runtime.cpu_devices": 2}, model="average", vectors=workspace)

    classifier, texts = textmill.load(tmp_path / "out"), ["madrit", "Haskel", "londn madrit", "fortrann", "", "paris"]
    scores = classifier.answer(texts).scores
    np.testing.assert_allclose(scores, np.concatenate([classifier.answer([one]).scores for one in texts]), atol=1e-5)
    if ngrams:
        assert [answer["label"] for answer in classifier.predict(texts[:4])] == ["city", "code"] * 2
    else:
        np.testing.assert_allclose(scores[0], scores[1], atol=1e-6)
