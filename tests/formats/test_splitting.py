import re
import string
import unicodedata

import pyarrow as pa
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from textmill.formats.splitting import digests_and_families, text_digest, text_digests, text_families


def families(*texts):
    return text_families(pa.array(texts, pa.string())).tolist()


def test_the_hashes_that_workspaces_store_are_fixed():
    assert text_digest("A  café\n") == text_digest("a\xa0cafe\u0301") == 0xBCD3609A293A4B84
    assert families("A café! (#12)") == [text_digest("acafé")]


@given(st.lists(st.text("aB  \t\n\x1c\x7fß\xa0É#1(.", max_size=12), min_size=2))
def test_a_text_hashes_the_same_alone_and_in_bulk(texts):
    sliced = pa.array(texts)[1:]
    digests, in_bulk = digests_and_families(sliced)
    assert digests.tolist() == text_digests(sliced).tolist() == list(map(text_digest, texts[1:]))
    assert in_bulk.tolist() == [families(f" {text.upper()}\n")[0] for text in texts[1:]]


@given(st.lists(st.text("aB  \t\n\x1c\x85\u2028\u200b\xadß\xa0É😀019/:.!", max_size=12)))
def test_the_hashes_follow_their_definitions(texts):
    def defined(text):
        normalised = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).encode()
        visible = normalised.replace(b" ", b"")
        kept = visible.translate(None, string.punctuation.encode())
        letters = len(re.sub(rb"\d", b"", kept))
        is_mostly_letters = letters and 2 * letters >= len(visible)
        return tuple(map(xxhash.xxh3_64_intdigest, (normalised, kept if is_mostly_letters else normalised)))

    digests, in_bulk = digests_and_families(pa.array(texts, pa.string()))
    assert list(zip(digests.tolist(), in_bulk.tolist(), strict=True)) == list(map(defined, texts))


@pytest.mark.parametrize(
    "variant",
    [
        "It ISN'T bad .",
        "it is n't bad",
        "“it isn\u2019t bad…”",
        "it isn't bad. (#123)",
        "#7 it isn't bad.",
        "[41] it isn't bad.",
        "it isn't bad. [ID: 9]",
        "it isn't bad. 123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_punctuation_and_ids_do_not_change_the_family(variant):
    assert families(variant) == families("it isn't bad.")


def test_numbers_and_symbols_that_are_the_content_keep_texts_apart():
    texts = [
        "hello 17",
        "hello 18",
        "1.5",
        "15",
        "1+23 x",
        "12+3 x",
        ":)",
        ":(",
        "😀",
        "😡",
        "#1",
        "#2",
        "f(3)",
        "f(4)",
    ]
    assert len(set(families(*texts))) == len(texts)
    assert families() == []
