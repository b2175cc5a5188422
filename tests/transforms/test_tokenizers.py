import unicodedata

import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from textmill.serving.explain import token_spans
from textmill.transforms import chars, ngrams, subwords
from textmill.transforms.normalize import normalize
from textmill.transforms.words import split_words, tidy_text

TRICKY = st.sampled_from("aeêéệ한がЙ \u0301\u0323\u0302\u00a0\u3000\u2581\ue000\r\n\t'’.0")
TEXTS = st.lists(st.text(TRICKY | st.characters(codec="utf-8", max_codepoint=0xFFFD), max_size=12), max_size=4)


def tensor(texts):
    return tf.constant(texts, tf.string)


def words(*texts):
    rows = split_words(tensor(texts), lowercase=True).to_list()
    return [[unicodedata.normalize("NFC", token.decode()) for token in row] for row in rows]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It isn’t BAD, it's 10/10!", "it is n't bad , it 's 10 / 10 !"),
        ("a \r b \t c\u00a0d\u3000e\x00f", "a b c d e f"),
        ("这部电影很好看", "这 部 电 影 很 好 看"),
        ("映画が好きiPhone", "映 画 が 好 き iphone"),
        ("หนังดี", "ห นั ง ดี"),
        ("Очень хороший фильм", "очень хороший фильм"),
        ("हिन्दी फ़िल्म", "हिन्दी फ़िल्म"),
        ("\ufeffco\u00adoperate", "cooperate"),
        ("   ", ""),
    ],
)
def test_words(text, tokens):
    assert words(text) == [unicodedata.normalize("NFC", tokens).split()]


def test_a_bad_byte_is_one_replacement_character():
    assert words(b"caf\xe9 ok") == [["caf", "\ufffd", "ok"]]


def test_every_hangul_syllable_decomposes_as_in_python():
    text = "\0" + "".join(map(chr, range(0xABFF, 0xD7A5)))
    assert normalize(tensor([text]), lowercase=False).numpy()[0].decode() == unicodedata.normalize("NFD", text)


@given(TEXTS)
def test_normalising_agrees_with_python(texts):
    found = [text.decode() for text in normalize(tensor(texts), lowercase=False).numpy()]
    assert found == [unicodedata.normalize("NFD", text) for text in texts]


@given(TEXTS)
def test_tokens_ignore_composition_and_neighbours_and_hold_no_space(texts):
    together = words(*texts)
    assert together == [words(unicodedata.normalize("NFC", text))[0] for text in texts]
    assert all(token.split() == [token] for row in together for token in row)


@given(st.text("an't'sre’d N1.-_好きหั \n\u0301", max_size=14))
def test_explain_leaves_out_the_tokens_that_the_model_reads(text):
    as_typed = [text[start:end] for start, end in token_spans(text)]
    plain = [unicodedata.normalize("NFC", token.lower().replace("’", "'")) for token in as_typed]
    assert plain == words(text)[0]


def test_ascii_characters_are_their_code_points_plus_one():
    hello = [73, 102, 109, 109, 112, 45, 33, 120, 112, 115, 109, 101, 34, 0]
    bye = [67, 122, 102, 33, 99, 122, 102, 47, 0, 0, 0, 0, 0, 0]
    assert chars.encode(["Hello, world!", "Bye bye."]) == [hello, bye]
    assert chars.decode([hello, bye]) == ["Hello, world!", "Bye bye."]


def test_a_learned_alphabet_has_one_id_for_what_it_lacks():
    assert chars.encode(["é中b"], "e\u0301中") == [[1, 2, 3, 4, 0]]
    assert chars.decode([[1, 2, 3, 4, 0]], "e\u0301中") == ["é中\ufffd"]


@pytest.fixture(scope="module")
def pieces():
    return subwords.Subwords(
        subwords.learn(["the film is witty", "the plot is dull", "a dull film"] * 5, 8000, False), False
    )


@given(texts=TEXTS.filter(bool))
@example(texts=[" ", "  two  spaces ", "\u2581", "\ue0001"])
def test_subwords_give_back_any_text(pieces, texts):
    ids = pieces.encode(tensor(texts))
    assert pieces.decode(ids) == [unicodedata.normalize("NFC", text) for text in texts]
    assert 0 not in ids.values.numpy()


def test_common_words_become_one_subword(pieces):
    assert pieces.encode(tensor(["the film is dull"])).row_lengths() == 4


@given(st.lists(st.text("ab ", max_size=9), max_size=4), st.integers(1, 5))
def test_each_distinct_run_of_characters_has_one_hash_whatever_the_batch(texts, longest):
    def hashes(batch):
        return ngrams.char_ngrams(tidy_text(tensor(batch), True), longest).to_list()

    for text, found in zip(texts, hashes(texts), strict=True):
        spaced = f" {' '.join(text.split())} "
        runs = {spaced[at : at + n] for n in range(1, longest + 1) for at in range(len(spaced) - n + 1)}
        assert len(set(found)) == len(found) == len(runs)
        assert [found] == hashes([text])


def test_word_ngrams_tell_the_order():
    first, second = ngrams.word_ngrams(split_words(tensor(["not good", "good not"]), True), 2).to_list()
    assert (len(first), len(set(first) & set(second))) == (3, 2)
