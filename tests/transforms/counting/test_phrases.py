import pyarrow as pa
import pytest
import tensorflow as tf
from gensim.models.phrases import Phrases
from hypothesis import given
from hypothesis import strategies as st

from textmill.transforms.counting import phrases
from textmill.transforms.counting.tally import Tally
from textmill.transforms.text_batch import TextBatch
from textmill.transforms.vocabulary import TOKEN_COLUMNS, Limits, count_tokens

documents = st.lists(st.lists(st.sampled_from("abcde"), max_size=9), min_size=2, max_size=8)


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def counted(texts):
    batch = TextBatch(texts, lowercase=True)
    words, places = count_tokens(batch.words, batch)
    return words, phrases.count_pairs(batch, places, words[1])


def found_in(texts, limits, threshold):
    words, pairs = Tally(""), Tally("")
    for batch in (texts[:1], texts[1:]):
        for tally, schema, columns in zip(
            (words, pairs), (TOKEN_COLUMNS, phrases.PAIR_COLUMNS), counted(batch), strict=True
        ):
            tally.add(pa.table([column.numpy() for column in columns], schema=schema))
    return {b"_".join(pair).decode() for pair in phrases.find_phrases(pairs, *limits.choose(words), limits, threshold)}


@given(documents, st.sampled_from([0.11, 0.31]))
def test_the_phrases_are_those_that_gensim_scores_above_the_threshold(texts, threshold):
    peer = Phrases(texts, min_count=2, threshold=threshold, scoring="npmi")
    assert found_in(list(map(" ".join, texts)), Limits(2, keep_private=True), threshold) == set(peer.export_phrases())


def test_no_phrase_holds_a_sign_or_comes_from_one_text():
    texts = ["new york ! ? ann lee ann lee", "new york ! ? lee x ann", "x"]
    assert found_in(texts, Limits(2), 0.1) == {"new_york"}


PAIRS = {(1, 2): 6, (2, 3): 7, (3, 3): 8}


@pytest.fixture(scope="module")
def join():
    keys = tf.constant([first * phrases.IDS + second for first, second in PAIRS], tf.int64)
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(keys, list(PAIRS.values()), value_dtype=tf.int64), -1
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases, "look_up", lambda keys, path, column: table.lookup(keys))
        traced = tf.function(lambda ids: phrases.join_phrases(ids, None), autograph=False)
        yield traced.get_concrete_function(tf.RaggedTensorSpec([None, None], tf.int64))


@given(st.lists(st.lists(st.sampled_from([-1, 1, 2, 3]), max_size=8), min_size=1, max_size=4))
def test_phrases_are_joined_from_the_left_and_never_across_texts(join, texts):
    expected = []
    for rest in texts:
        while rest:
            joined = [PAIRS[pair], phrases.JOINED] if (pair := tuple(rest[:2])) in PAIRS else rest[:1]
            expected, rest = expected + joined, rest[len(joined) :]
    assert join(tf.ragged.constant(texts, tf.int64, ragged_rank=1)).numpy().tolist() == expected
