import gzip
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from textmill.config.errors import InputError
from textmill.config.sections.vectors import VectorSettings
from textmill.formats.vectors import files
from textmill.formats.vectors.files import VectorFile, check_vector_file
from textmill.formats.vectors.picking import Picker
from textmill.formats.vectors.text import write_text

PLAIN = b"the 0.5 0.25\ncat -3 4e-1\n"
THE_CAT = {"the": [0.5, 0.25], "cat": [-3, np.float32(0.4)]}


def pick(path, wanted=(), lowercase=True, extra_words=100, part_bytes=1 << 20, member=None):
    source = VectorFile.open(str(path), VectorSettings(member=member))
    picker = Picker(source, list(wanted), lowercase, extra_words, lambda words: ["-" not in word for word in words])
    vectors = picker.merge([picker.read(*part) for part in source.parts(part_bytes)])
    assert len(set(vectors.words)) == len(vectors.words)
    return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))


@pytest.fixture
def write(tmp_path):
    def write(content, name="vectors.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def binary(*entries, end=b"\n"):
    body = b"".join(word + b" " + np.array(row, "<f4").tobytes() + end for word, row in entries)
    return b"%d 2\n" % len(entries) + body


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", PLAIN),
        ("word2vec.txt", b"2 2\n" + PLAIN),
        ("fasttext.vec", b"2 2\n" + PLAIN.replace(b"\n", b" \n")),
        ("windows.txt", b"\xef\xbb\xbf2 2\r\n" + PLAIN.replace(b"\n", b"\r\n")),
        ("no-last-newline.txt", PLAIN.rstrip()),
        ("blank-lines.txt", b"\n" + PLAIN.replace(b"\n", b"\n\n")),
        ("tabs.tsv", PLAIN.replace(b" ", b"\t")),
        ("aligned.txt", b" the   0.5  0.25\n cat    -3  4e-1\n"),
        ("glove.txt.gz", gzip.compress(PLAIN)),
        ("word2vec.bin", binary((b"the", THE_CAT["the"]), (b"cat", THE_CAT["cat"]))),
        ("gensim.bin.gz", gzip.compress(binary((b"the", THE_CAT["the"]), (b"cat", THE_CAT["cat"]), end=b""))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_gives_the_same_vectors(write, name, content):
    check_vector_file(str(path := write(content, name)), VectorSettings())
    assert pick(path) == THE_CAT


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u3000", "\u2028", "\x85"])
def test_a_word_may_hold_any_space(write, space):
    dots = space.join("...")
    assert pick(write(f"{dots} 1 2\n. 3 4\n  5 6\n")) == {dots: [1, 2], ".": [3, 4]}


def test_a_word_cut_inside_a_character_is_skipped_and_counted(write):
    path = write(binary((b"one", [1, 2]), ("é".encode()[:1], [3, 4]), (b"three", [5, 6])), "cut.bin")
    assert pick(path) == {"one": [1, 2], "three": [5, 6]}
    source = VectorFile.open(str(path), VectorSettings())
    assert Picker(source, [], True, 0, list).read(source.start, None).undecodable == 1


def test_a_zip_of_several_sizes_needs_a_choice(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.6B.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.2d.txt", PLAIN)
        archive.writestr("glove.6B.3d.txt", "the 1 2 3\n")
    for member in (None, "glove", "50d"):
        with pytest.raises(InputError, match=r"glove\.6B\.2d\.txt, glove\.6B\.3d\.txt.*vectors\.member=NAME"):
            check_vector_file(str(path), VectorSettings(member=member))
    assert pick(path, member="3d") == {"the": [1, 2, 3]}
    assert pick(path, member="glove.6B.2d.txt") == THE_CAT


def test_a_words_own_spelling_wins_and_else_its_first(write):
    path = write("Apple 1\napple 2\nNASA 3\nNasa 4\nthe 5\ncafe\u0301 6\n")
    assert pick(path, ["apple", "nasa", "café", "absent"], extra_words=0) == {"apple": [2], "nasa": [3], "café": [6]}
    cased = pick(path, ["Apple", "Nasa", "The"], lowercase=False, extra_words=1)
    assert cased == {"Apple": [1], "Nasa": [4], "The": [5], "apple": [2]}


def test_extra_words_follow_the_wanted_ones_in_file_order(write):
    path = write("A 1\nwell-known 2\na 3\nb 4\nc 5\nd 6\ne 7\n")
    assert list(pick(path, ["e", "b"], extra_words=2).items()) == [("e", [7]), ("b", [4]), ("a", [3]), ("c", [5])]


def test_numbers_of_other_words_are_not_parsed(write):
    assert pick(write(PLAIN + b"dog not numbers\n"), ["cat"], extra_words=1) == THE_CAT


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("empty.txt", b"", "does not start with a word vector"),
        ("table.csv", b"text,label\ngood film,pos\n", "does not start with a word vector"),
        ("wide.txt", PLAIN.decode().encode("utf-16"), "in UTF-8"),
        ("old-mac.txt", PLAIN.replace(b"\n", b"\r"), "CR alone"),
        ("short.txt", PLAIN + b"dog 0.1", "'dog', at byte 25, has 1 numbers, not 2"),
        ("long.txt", PLAIN + b"dog 0.1 0.2 0.3\n", "'dog 0.1', at byte 25, has 3 numbers, not 2"),
        ("commas.txt", PLAIN + b"dog 0,1 0,2\n", "'dog', at byte 25, does not have 2 numbers"),
        ("nan.txt", PLAIN + b"dog nan 1\n", "'dog', at byte 25, holds NaN"),
        ("head.vec", b"9 2\n" + PLAIN, "holds 2 vectors, but its first line promises 9"),
        ("cut.bin", binary((b"the", [1, 2]))[:-3], "ends in the middle of a vector"),
        ("fasttext.bin", b"\xba\x16\x4f\x2f\x0c 1\n", r"fastText \.vec"),
        ("binary.w2v", binary((b"the", [1, 2])), r"ends in \.bin"),
        ("cut.txt.gz", gzip.compress(PLAIN)[:-9], "damaged or incomplete"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(write, name, content, advice):
    with pytest.raises(InputError, match=f"{name}.*{advice}"):
        pick(write(content, name))


def test_a_missing_file_is_found_before_the_run(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        check_vector_file(str(tmp_path / "glove.txt"), VectorSettings())


@given(st.lists(st.text("aAbB-é", min_size=1, max_size=3), min_size=1, max_size=40), st.integers(1, 60), st.data())
def test_how_a_file_is_split_changes_nothing(write, monkeypatch, words, part_bytes, data):
    monkeypatch.setattr(files, "BLOCK_BYTES", 16)
    path = write("".join(f"{word} {number} 0.5\n" for number, word in enumerate(words)))
    wanted = data.draw(st.lists(st.sampled_from([word.lower() for word in words]), unique=True))
    extra_words = data.draw(st.integers(0, 10))

    whole = pick(path, wanted, extra_words=extra_words)
    assert list(pick(path, wanted, extra_words=extra_words, part_bytes=part_bytes).items()) == list(whole.items())
    for word in wanted:
        assert whole[word][0] == (words.index(word) if word in words else [w.lower() for w in words].index(word))


@given(arrays(np.float32, (3, 4), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)))
def test_written_text_reads_back_exactly_here_and_in_gensim(tmp_path, matrix):
    words = ["5", "naïve", "影"]
    write_text(words, matrix, path := tmp_path / "vectors.txt")
    assert pick(path) == dict(zip(words, matrix.tolist(), strict=True))
    peer = KeyedVectors.load_word2vec_format(str(path))
    assert peer.index_to_key == words
    np.testing.assert_array_equal(peer.vectors, matrix)


def test_reads_the_binary_files_that_gensim_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    words, matrix = [f"w{n}" for n in range(90)], np.random.default_rng(0).normal(size=(90, 30)).astype(np.float32)
    (peer := KeyedVectors(30)).add_vectors(words, matrix)
    peer.save_word2vec_format(str(path := tmp_path / "vectors.bin"), binary=True)
    assert pick(path) == dict(zip(words, matrix.tolist(), strict=True))
