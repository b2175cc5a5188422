import subprocess
import sys

import numpy as np
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from textmill.config.errors import InputError
from textmill.config.sections.word2vec import Word2VecSettings
from textmill.formats.vectors.word_vectors import unit_length
from textmill.models.word2vec.corpus import write_corpus
from textmill.models.word2vec.process import training_process
from textmill.models.word2vec.request import TrainingRequest
from textmill.models.word2vec.training import train
from textmill.models.word2vec.workers import merge_shares

TOPICS, WORDS = 20, 1000


def topical_documents(count=3000):
    """Each keeps to the words of one topic, and the topics come one after another, as in a sorted corpus."""
    topics = np.arange(count) * TOPICS // count
    return np.random.default_rng(0).integers(0, WORDS // TOPICS, (count, 10)) * TOPICS + topics[:, None]


def make_job(folder, documents, seed=0, cpu_devices=1, **settings):
    folder.mkdir(exist_ok=True)
    job = TrainingRequest(
        settings=Word2VecSettings(**{"dim": 16} | settings),
        seed=seed,
        cpu_devices=cpu_devices,
        corpus_words=documents.size,
        folder=folder,
        tensorboard=folder / "tensorboard",
    )
    _, ids, counts = np.unique(documents.ravel(), return_inverse=True, return_counts=True)
    write_corpus(job.corpus_file, [(ids, np.full(len(documents), documents.shape[1]))])
    np.save(job.counts_file, counts)
    return job


def result(job):
    facts, (table,) = job.read_checkpoint(tables=1)
    return facts, table[:-1]


def share_of_neighbours_on_topic(matrix):
    unit = unit_length(matrix)
    nearest = np.argsort(-unit @ unit.T)[:, 1:11]
    return (nearest % TOPICS == np.arange(WORDS)[:, None] % TOPICS).mean()


@pytest.mark.parametrize("settings", [{}, {"loss": "nce", "schedule": "exponential", "staircase": True}])
def test_threads_learn_the_topics_and_report_to_tensorboard(tmp_path, settings):
    train(job := make_job(tmp_path, topical_documents(), epochs=8, **settings), threads=4)

    facts, matrix = result(job)
    assert share_of_neighbours_on_topic(matrix) > 0.99
    assert facts.history[-1]["loss"] < 0.7 * facts.history[0]["loss"]
    assert facts.words_per_second == pytest.approx(30_000 * 8 / facts.seconds)
    events = EventAccumulator(str(job.tensorboard)).Reload()
    assert set(events.Tags()["tensors"]) == {"loss", "learning_rate", "words_per_second"}


def test_two_replicas_learn_as_well_as_one_device(tmp_path):
    with training_process() as run:
        train(alone := make_job(tmp_path / "one", topical_documents(), epochs=9), threads=1)
        run(mirrored := make_job(tmp_path / "two", topical_documents(), epochs=9, cpu_devices=2))

    facts, matrix = result(mirrored)
    assert facts.devices == "CPU:0, CPU:1"
    assert share_of_neighbours_on_topic(matrix) > 0.99
    assert facts.history[-1]["loss"] == pytest.approx(result(alone)[0].history[-1]["loss"], rel=0.03)


def test_replicas_add_up_rare_words_and_average_common_ones():
    words, shares = merge_shares([np.array([0] * 500 + [2, 5]), np.array([0] * 500 + [5])])
    assert words.tolist() == [0, 2, 5]
    np.testing.assert_allclose(shares[:, 0], [0.5, 1, 1], atol=0.03)


@pytest.mark.parametrize(
    ("documents", "settings"),
    [
        pytest.param(np.arange(9)[None], {}, id="nine words"),
        pytest.param(np.r_[np.zeros(30_000, int), 1, 2][None], {"epochs": 5, "sample": 0}, id="one word repeated"),
        pytest.param(np.random.default_rng(0).zipf(1.2, (300, 200)), {"epochs": 5}, id="long tail"),
        pytest.param(topical_documents().reshape(-1, 500), {"epochs": 3, "window": 50, "negatives": 100}, id="wide"),
    ],
)
def test_training_is_stable_on_many_threads(tmp_path, documents, settings):
    train(job := make_job(tmp_path, documents, **settings), threads=16)
    facts, matrix = result(job)
    assert np.abs(matrix).max() < 10
    assert facts.history[-1]["loss"] <= facts.history[0]["loss"]


def test_a_diverged_run_points_to_the_learning_rate(tmp_path):
    job = make_job(tmp_path, topical_documents(), epochs=1, learning_rate=50)
    with pytest.raises(InputError, match=r"diverged.*word2vec\.learning_rate=0\.05"):
        train(job, threads=2)
    assert not job.checkpoint_file.exists()


def test_a_seed_repeats_a_run_on_one_thread_even_if_it_is_interrupted(tmp_path, monkeypatch):
    whole, resumed, other = (
        make_job(tmp_path / name, topical_documents(), seed, epochs=2, checkpoint_seconds=1e-9, loss="nce")
        for name, seed in (("whole", 1), ("resumed", 1), ("other", 2))
    )
    write_checkpoint, written = TrainingRequest.write_checkpoint, []

    def interrupt_once(job, facts, tables):
        write_checkpoint(job, facts, tables)
        written.append(facts.chunks)
        if len(written) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TrainingRequest, "write_checkpoint", interrupt_once)
        with pytest.raises(KeyboardInterrupt):
            train(resumed, threads=1)
        train(resumed, threads=1)
    train(whole, threads=1)
    train(other, threads=1)

    assert written == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(result(resumed)[1], result(whole)[1])
    assert not np.array_equal(result(other)[1], result(whole)[1])


def test_the_training_process_dies_with_its_parent(tmp_path):
    job = make_job(tmp_path, topical_documents(), epochs=100_000, checkpoint_seconds=0.01, threads=1)
    script = """
import sys
from textmill.models.word2vec.process import TrainingRequest, training_process
with training_process() as run:
    run(TrainingRequest.model_validate_json(sys.argv[1]))
"""
    parent = psutil.Popen([sys.executable, "-P", "-c", script, job.model_dump_json()], stdout=subprocess.PIPE)
    while not job.checkpoint_file.exists():
        with pytest.raises(psutil.TimeoutExpired):
            parent.wait(0.05)
    (child,) = parent.children()
    parent.kill()
    try:
        parent.communicate(timeout=60)  # the child holds the pipe open for as long as it lives
    except subprocess.TimeoutExpired:
        child.kill()
        raise
    assert result(job)[0].chunks > 0
