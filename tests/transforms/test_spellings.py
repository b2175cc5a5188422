import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from textmill.transforms.spellings import decode_spellings, encode_spellings
from textmill.transforms.tokenizer import FIRST_UNKNOWN
from textmill.transforms.words import split_words

MAX_LENGTH = 3
PIECES = st.sampled_from([b"a", b" ", b"\n", b"\xff", "é\u00a0影\ufffe".encode()]) | st.text(max_size=3).map(str.encode)


@tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.bool)], autograph=False)
def words_and_spellings(texts, pretokenized):
    words = tf.cond(pretokenized, lambda: split_words(texts, True, True), lambda: split_words(texts, True))
    ids = words.with_values(tf.where(words.values == "a", tf.constant(1, tf.int64), FIRST_UNKNOWN))
    return words, decode_spellings(encode_spellings(words, ids.to_tensor(0, shape=[None, MAX_LENGTH])))


@given(st.lists(st.lists(PIECES).map(b"".join)), st.booleans())
def test_each_unknown_word_that_a_network_reads_comes_back_as_it_was_spelt(texts, pretokenized):
    words, decoded = words_and_spellings(tf.constant(texts, tf.string), pretokenized)
    assert decoded.numpy().tolist() == [word for text in words.to_list() for word in text[:MAX_LENGTH] if word != b"a"]
