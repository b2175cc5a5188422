import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from textmill.config.errors import InputError
from textmill.config.sections.word2vec import Word2VecSettings
from textmill.formats.vectors.arrays import unit_length
from textmill.models.checkpoint import write_checkpoint
from textmill.models.word2vec import training
from textmill.models.word2vec.corpus import write_corpus
from textmill.models.word2vec.process import training_process
from textmill.models.word2vec.request import TrainingRequest
from textmill.models.word2vec.sizes import SIZES
from textmill.models.word2vec.training import train
from textmill.models.word2vec.workers import merge_factors

TOPICS, WORDS = 20, 1000
ONE_WORD_REPEATED = np.r_[np.zeros(30_000, int), 1, 2][None]


def topical_documents(count=3000):
    """Each keeps to the words of one topic, and the topics come one after another, as in a sorted corpus."""
    topics = np.arange(count) * TOPICS // count
    return np.random.default_rng(0).integers(0, WORDS // TOPICS, (count, 10)) * TOPICS + topics[:, None]


def make_request(folder, documents, seed=0, cpu_devices=1, **settings):
    folder.mkdir(exist_ok=True)
    request = TrainingRequest(
        settings=Word2VecSettings(**{"dim": 16} | settings),
        seed=seed,
        cpu_devices=cpu_devices,
        corpus_words=documents.size,
        folder=folder,
        tensorboard=folder / "tensorboard",
    )
    _, ids, counts = np.unique(documents.ravel(), return_inverse=True, return_counts=True)
    write_corpus(request.corpus_file, [(ids, np.full(len(documents), documents.shape[1]))])
    np.save(request.counts_file, counts)
    return request


def share_of_neighbours_on_topic(matrix):
    unit = unit_length(matrix)
    nearest = np.argsort(-unit @ unit.T)[:, 1:11]
    return (nearest % TOPICS == np.arange(WORDS)[:, None] % TOPICS).mean()


@pytest.mark.parametrize("settings", [{}, {"loss": "nce", "schedule": "exponential", "staircase": True}])
def test_threads_learn_the_topics_and_report_to_tensorboard(tmp_path, settings):
    train(request := make_request(tmp_path, topical_documents(), epochs=8, **settings), threads=4)

    progress, matrix, _ = request.read_result()
    assert share_of_neighbours_on_topic(matrix) > 0.99
    assert progress.history[-1].loss < 0.7 * progress.history[0].loss
    assert progress.words_per_second == pytest.approx(30_000 * 8 / progress.seconds)
    events = EventAccumulator(str(request.tensorboard)).Reload()
    assert set(events.Tags()["tensors"]) == {"loss", "learning_rate", "words_per_second"}


def test_two_replicas_learn_as_well_as_one_device(tmp_path):
    with training_process() as run:
        train(alone := make_request(tmp_path / "one", topical_documents(), epochs=9), threads=1)
        run(mirrored := make_request(tmp_path / "two", topical_documents(), epochs=9, cpu_devices=2))

    progress, matrix, _ = mirrored.read_result()
    assert progress.devices == "CPU:0, CPU:1"
    assert share_of_neighbours_on_topic(matrix) > 0.99
    assert progress.history[-1].loss == pytest.approx(alone.read_result()[0].history[-1].loss, rel=0.05)


def test_replicas_learn_in_steps_where_every_word_is_repeated(tmp_path, monkeypatch):
    monkeypatch.setitem(SIZES, "gpu", dataclasses.replace(SIZES["gpu"], wanted_steps=50))  # 2,688 words of 1,000 kinds
    train(large := make_request(tmp_path, topical_documents(), 0, 2, epochs=9, sized_for="gpu"), threads=1)

    progress, matrix, _ = large.read_result()
    assert share_of_neighbours_on_topic(matrix) > 0.99
    assert progress.history[-1].loss < progress.history[0].loss / 4


def test_a_training_goes_on_from_the_same_place_on_other_devices(tmp_path, monkeypatch):
    def stop_half_way(file, progress, tables):
        write_checkpoint(file, progress, tables)
        if 2 * progress.chunks >= progress.planned_chunks:
            raise KeyboardInterrupt

    request = make_request(tmp_path, topical_documents(), epochs=8, checkpoint_seconds=1e-9)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "write_checkpoint", stop_half_way)
        train(request, threads=1)
    train(request.model_copy(update={"cpu_devices": 2}), threads=1)

    progress, matrix, _ = request.read_result()
    epochs = [point.epoch for point in progress.history]
    assert epochs == sorted(set(epochs)) and epochs[-1] == 8
    assert share_of_neighbours_on_topic(matrix) > 0.99


def test_replicas_add_up_rare_words_and_average_common_ones():
    words, factors = merge_factors([np.array([0] * 500 + [2, 5]), np.array([0] * 500 + [5])])
    assert words.tolist() == [0, 2, 5]
    np.testing.assert_allclose(factors[:, 0], [0.5, 1, 1], atol=0.03)


@pytest.mark.parametrize(
    ("documents", "settings"),
    [
        pytest.param(np.arange(9)[None], {}, id="nine words"),
        pytest.param(ONE_WORD_REPEATED, {"epochs": 5, "sample": 0}, id="one word repeated"),
        pytest.param(np.random.default_rng(0).zipf(1.2, (300, 200)), {"epochs": 5}, id="long tail"),
        pytest.param(topical_documents().reshape(-1, 500), {"epochs": 3, "window": 50, "negatives": 100}, id="wide"),
    ],
)
def test_training_is_stable_on_many_threads(tmp_path, documents, settings):
    train(request := make_request(tmp_path, documents, **settings), threads=16)
    progress, matrix, _ = request.read_result()
    assert np.abs(matrix).max() < 10
    assert progress.history[-1].loss <= progress.history[0].loss


@pytest.mark.parametrize("threads", [1, 16])
def test_a_word_that_fills_whole_blocks_settles_at_its_optimum_on_any_threads(tmp_path, threads):
    train(request := make_request(tmp_path, ONE_WORD_REPEATED, epochs=5, sample=0), threads)
    untrained, *trained = (point.loss for point in request.read_result()[0].history)
    assert untrained == pytest.approx(6 * np.log(2), rel=0.01)
    lowest = np.log(6) + 5 * np.log(6 / 5)  # the same pair is true once, and noise five times
    assert trained == pytest.approx([lowest] * 10, rel=0.01)


def test_a_diverged_run_points_to_the_learning_rate(tmp_path):
    request = make_request(tmp_path, topical_documents(), epochs=1, learning_rate=50)
    with pytest.raises(InputError, match=r"diverged.*word2vec\.learning_rate=0\.05"):
        train(request, threads=2)
    assert not request.checkpoint_file.exists()


def test_a_seed_repeats_a_run_on_one_thread_even_if_it_is_interrupted(tmp_path, monkeypatch):
    whole, resumed, other = (
        make_request(tmp_path / name, topical_documents(), seed, epochs=2, checkpoint_seconds=1e-9, loss="nce")
        for name, seed in (("whole", 1), ("resumed", 1), ("other", 2))
    )
    written = []

    def interrupt_once(file, progress, tables):
        write_checkpoint(file, progress, tables)
        written.append(progress.chunks)
        if len(written) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training, "write_checkpoint", interrupt_once)
        with pytest.raises(KeyboardInterrupt):
            train(resumed, threads=1)
        train(resumed, threads=1)
    train(whole, threads=1)
    train(other, threads=1)

    assert written == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(resumed.read_result()[1], whole.read_result()[1])
    assert [point.loss for point in resumed.read_result()[0].history] == [
        point.loss for point in whole.read_result()[0].history
    ]
    assert not np.array_equal(other.read_result()[1], whole.read_result()[1])


def test_tensorflow_still_imports_without_keras():
    """The shortcut rests on which private module of Keras TensorFlow imports, and on its going on without it."""
    script = """
import os, sys
from textmill.config.processes.importing import import_tensorflow_alone
import_tensorflow_alone()
loaded = {name.partition(".")[0] for name, module in sys.modules.items() if module}
print(*loaded & {"tensorflow", "keras", "tf_keras"}, flush=True)
os._exit(0)
"""
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split() == ["tensorflow"]
