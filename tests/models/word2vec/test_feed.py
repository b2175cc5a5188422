import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.config.sections.word2vec import Word2VecSettings
from textmill.models.word2vec.blocks import BlockLayout, Sampling
from textmill.models.word2vec.corpus import SPAN, EncodedCorpus, write_corpus
from textmill.models.word2vec.feed import Feed
from textmill.models.word2vec.schedule import default_epochs, learning_rates


def make_feed(folder, ids, lengths=None, **settings):
    write_corpus(folder / "ids", [(np.array(ids), np.array([len(ids)] if lengths is None else lengths))])
    return Feed(EncodedCorpus(folder / "ids", np.bincount(ids)), Word2VecSettings(**settings), seed=0)


def true_pairs(feed):
    """The centre, context and weight of every pair of a whole training."""
    pairs = []
    for chunk in map(feed.chunk, range(len(feed))):
        words, documents = (steps.reshape(-1, feed.layout.width) for steps in chunk[:2])
        weights = feed.layout.context_weights() * (documents[:, :, None] == documents[:, None, :])
        block, centre, context = np.nonzero(weights)
        pairs.append((words[block, centre], words[block, context], weights[block, centre, context]))
    return [np.concatenate(column) for column in zip(*pairs, strict=True)]


@given(st.lists(st.integers(0, 60), min_size=1, max_size=12), st.integers(1, 12))
def test_every_word_is_fed_once_an_epoch_and_meets_only_its_own_window(tmp_path_factory, lengths, window):
    lengths = [*lengths, 2]
    ids = np.arange(sum(lengths))
    feed = make_feed(tmp_path_factory.mktemp("feed"), ids, lengths, window=window, sample=0, epochs=3)

    fed = np.concatenate([feed.chunk(number).words.ravel() for number in range(len(feed))])
    assert (np.bincount(fed)[: len(ids)] == 3).all()
    centres, contexts, _ = true_pairs(feed)
    document = np.repeat(np.arange(len(lengths)), lengths)
    assert (document[centres] == document[contexts]).all()
    assert set(np.abs(centres - contexts)) <= set(range(1, window + 1))


def test_the_end_of_one_long_line_is_trained_on(tmp_path):
    zebra = 50
    ids = np.arange(12_000) % zebra
    ids[11_990] = zebra
    centres, contexts, _ = true_pairs(make_feed(tmp_path, ids, epochs=2))
    assert zebra in centres
    assert zebra in contexts


def test_pairs_weigh_what_the_random_window_of_word2vec_gives_them(tmp_path):
    centres, contexts, weights = true_pairs(make_feed(tmp_path, np.arange(2000), sample=0, epochs=20))
    by_distance = np.bincount(np.abs(centres - contexts), weights) / (2 * 2000 * 20)
    np.testing.assert_allclose(by_distance, [0, 1, 0.8, 0.6, 0.4, 0.2], rtol=0.01)


def test_subsampling_and_noise_follow_word2vec():
    counts = 1_000_000 // np.arange(1, 5001)
    share = counts / counts.sum()
    sampling = Sampling.from_counts(counts, 1e-3)
    random = np.random.default_rng(0)
    words, _ = BlockLayout(5).cut(random.choice(5000, 1_000_000, p=share), sampling, 4, random)

    seen = np.bincount(words.ravel())[:-1]
    kept = np.minimum(1, (np.sqrt(share / 1e-3) + 1) * 1e-3 / share)
    np.testing.assert_allclose(seen[:10], (1_000_000 * share * kept)[:10], rtol=0.06)
    weighted, noise = seen * sampling.importance[:-1] / seen.sum(), counts**0.75 / (counts**0.75).sum()
    bands = [0, 10, 100, 1000]
    np.testing.assert_allclose(np.add.reduceat(weighted, bands), np.add.reduceat(noise, bands), rtol=0.02)


def test_held_out_text_is_not_trained_on_and_takes_no_word_away(tmp_path):
    spans = 800
    ids = np.random.default_rng(0).integers(0, 10, spans * SPAN - 1)
    ids[: spans // 2 * SPAN : SPAN] = 10 + np.arange(spans // 2)  # a word of its own for each of the first spans
    corpus = make_feed(tmp_path, ids).corpus
    assert len(corpus.held_out_spans) == 4
    assert min(corpus.held_out_spans) >= spans // 2
    assert sorted([*corpus.held_out_spans, *corpus.training_spans]) == list(range(spans))
    assert make_feed(tmp_path, ids[:100_000] % 10).corpus.held_out_spans == []


def test_memory_does_not_follow_the_corpus(tmp_path):
    ids = np.arange(100_000) % 1000
    write_corpus(tmp_path / "ids", [(ids, np.array([len(ids)]))] * 200)
    tracemalloc.start()
    Feed(EncodedCorpus(tmp_path / "ids", np.bincount(ids) * 200), Word2VecSettings(), seed=0).chunk(0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "ids").stat().st_size / 5


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, [1, 0.875, 0.75, 0.375]),
        ({"schedule": "exponential"}, [1, 0.95**0.5, 0.95, 0.95**2.5]),
        ({"schedule": "exponential", "staircase": True}, [1, 1, 0.95, 0.95**2]),
    ],
)
def test_schedules(settings, shares):
    rates = learning_rates(Word2VecSettings(learning_rate=0.1, **settings), np.array([0, 500, 1000, 2500]), 4000)
    np.testing.assert_allclose(rates, 0.1 * np.array(shares), rtol=1e-6)


def test_the_rate_falls_across_the_chunks_of_a_whole_training(tmp_path):
    feed = make_feed(tmp_path, np.arange(50_000) % 3000, epochs=4)
    rates = np.concatenate([feed.chunk(number).rates for number in range(len(feed))])
    assert len(rates) == pytest.approx(feed.schedule_steps, rel=0.02)
    np.testing.assert_allclose(rates, np.linspace(0.05, 0, len(rates)), atol=1e-3)


def test_smaller_corpora_get_more_epochs():
    assert [default_epochs(words) for words in (9, 10**6, 16 * 10**6, 10**10)] == [500, 20, 5, 2]


@pytest.mark.parametrize(("device", "replicas", "step_words"), [("cpu", 1, 576), ("gpu", 1, 16_384), ("gpu", 8, 6208)])
def test_steps_are_sized_for_the_devices_under_the_same_schedule(tmp_path, device, replicas, step_words):
    on_cpu = make_feed(tmp_path, np.arange(200_000) % 3000, epochs=500, sample=0, schedule="exponential")
    feed = Feed(on_cpu.corpus, on_cpu.settings, 0, device, replicas)

    middle = feed.chunk(len(feed) // 2)
    assert middle.words[0].size == replicas * step_words
    assert len(feed) >= 200
    assert middle.rates[0] == pytest.approx(on_cpu.chunk(len(on_cpu) // 2).rates[0], rel=0.03)
