import numpy as np
import pytest
import tensorflow as tf

from textmill.config.sections.word2vec import Word2VecSettings
from textmill.models.word2vec.blocks import BlockLayout, Sampling
from textmill.models.word2vec.kernel import MAX_SUMMED_ERROR, SkipGram, WordWeights

WORDS, DIM, WIDTH, RUN = 200, 6, 64, 16
COUNTS = 1000 // np.arange(1, WORDS + 1) + 20


def make_model(sampling=None, options=(), **settings):
    sampling = sampling or Sampling.from_counts(COUNTS, 1e-3)
    model = SkipGram(Word2VecSettings(dim=DIM, **settings), sampling, 0, *options)
    random = np.random.default_rng(1)
    for table in model.tables[:2]:
        table.assign(random.normal(0, 0.4, table.shape))
    return model


def make_blocks(blocks):
    random = np.random.default_rng(2)
    words = random.permutation(WORDS)[: blocks * WIDTH].astype(np.int32)
    documents = np.cumsum(random.random(blocks * WIDTH) < 0.2, dtype=np.int32)
    return words.reshape(blocks, WIDTH), documents.reshape(blocks, WIDTH)


def step_and_gradient(model, words, documents, rate):
    """How far one step moves each table, and how far plain gradient descent would."""
    tables = model.tables.present()
    before = [table.numpy() for table in tables]
    with tf.GradientTape() as tape:
        total, _ = model.loss(WordWeights(*(tf.gather(table, words) for table in tables)), words, documents)
    descent = [-rate * tf.convert_to_tensor(gradient).numpy() for gradient in tape.gradient(total, tables)]
    tf.function(model.train)(tf.constant(words[None]), tf.constant(documents[None]), tf.constant([rate]))
    return [table.numpy() - old for table, old in zip(tables, before, strict=True)], descent


@pytest.mark.parametrize("loss", ["negative_sampling", "nce"])
@pytest.mark.parametrize(("product_type", "error"), [(tf.float32, 1e-5), (tf.bfloat16, 3e-3)])
def test_a_step_is_gradient_descent_as_autodiff_gives_it(loss, product_type, error):
    model = make_model(options=(False, product_type), loss=loss, negatives=2, window=3)
    moves, descent = step_and_gradient(model, *make_blocks(3), rate=0.1)
    assert len(moves) == (3 if loss == "nce" else 2)
    for move, expected in zip(moves, descent, strict=True):
        np.testing.assert_allclose(move, expected, atol=error)


@pytest.mark.parametrize(("rate", "share"), [(0.01, 1), (0.05, 2 / 4), (0.2, 1 / 4)])
def test_a_large_step_adds_up_a_words_updates_as_far_as_the_rate_allows(rate, share):
    words, documents = (np.tile(ids, (4, 1)) for ids in make_blocks(1))
    moves, descent = step_and_gradient(make_model(options=[True], negatives=2, window=3), words, documents, rate)
    for move, expected in zip(moves, descent, strict=True):
        np.testing.assert_allclose(move, share * expected, atol=1e-5)


def test_nce_is_tensorflows_nce_loss_on_the_same_samples():
    negatives = WIDTH - RUN
    noise = Sampling.from_counts(COUNTS, 0).noise
    (words,), _ = make_blocks(1)
    documents = np.arange(WIDTH) // 4
    weights = BlockLayout(5).context_weights() * (documents[:, None] == documents)
    importance = np.ones_like(noise)  # tf.nn.nce_loss counts each sample once, so undo the weights of the positions
    importance[words] = weights.sum(0).mean() / weights.sum(0)
    model = make_model(Sampling(np.ones_like(noise), noise, importance), loss="nce", negatives=negatives)
    model.tables.biases.assign_add(np.random.default_rng(3).normal(0, 1, (WORDS + 1, 1)))

    expected = 0.0
    for run in range(WIDTH // RUN):
        inside = np.arange(WIDTH) // RUN == run
        centres, contexts = np.nonzero(weights * inside[:, None])
        labels, sampled = words[contexts, None].astype(np.int64), words[~inside].astype(np.int64)
        losses = tf.nn.nce_loss(
            weights=model.tables.contexts,
            biases=model.tables.biases[:, 0],
            labels=labels,
            inputs=tf.gather(model.tables.centres, words[centres]),
            num_sampled=negatives,
            num_classes=WORDS + 1,
            sampled_values=(sampled, negatives * noise[labels], negatives * noise[sampled]),
        )
        expected += float(weights[centres, contexts] @ losses.numpy())

    total, _ = model.loss(model.read(words[None]), words[None], documents[None])
    assert float(total) == pytest.approx(expected, rel=1e-5)


def test_words_of_different_documents_are_never_a_true_pair():
    model, (_, documents) = make_model(), make_blocks(3)
    true, _ = model.pair_weights(documents, tf.ones(documents.shape))
    together = documents[:, :, None] == documents[:, None, :]
    assert true.numpy()[together].sum() > 0
    assert not true.numpy()[~together].any()


@pytest.mark.parametrize("document_length", [2, 3, 7, WIDTH])
def test_every_position_gets_noise_in_proportion_to_its_true_pairs_as_a_centre_and_as_a_context(document_length):
    documents = np.arange(WIDTH)[None] // document_length
    (true,), (noise,) = make_model(negatives=7).pair_weights(documents, tf.ones(documents.shape))
    np.testing.assert_allclose(np.sum(noise, 0), np.sum(noise, 1), rtol=1e-5)
    np.testing.assert_allclose(np.sum(noise, 0), 7 * np.sum(true, 0), rtol=0.05)


def test_no_row_is_pulled_further_than_the_limit():
    model, shape = make_model(negatives=100), (2, WIDTH)
    on_centres, on_contexts = model.scaled_errors(tf.zeros((*shape, WIDTH)), tf.zeros(shape), tf.ones(shape), 1.0)
    np.testing.assert_allclose(np.abs(on_centres).sum(2), MAX_SUMMED_ERROR, rtol=1e-4)
    np.testing.assert_allclose(np.abs(on_contexts).sum(1), MAX_SUMMED_ERROR, rtol=1e-4)
