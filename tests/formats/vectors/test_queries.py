import numpy as np
import pytest
from gensim.models import KeyedVectors

from textmill.config.errors import InputError
from textmill.config.sections.word2vec import Word2VecSettings
from textmill.formats.vectors import WordVectors
from textmill.formats.vectors.arrays import unit_length
from textmill.formats.vectors.scores import known_items, read_word_tests

WORDS = [f"w{number}" for number in range(12)]
VECTORS = WordVectors(WORDS, np.random.default_rng(0).normal(size=(12, 4)).astype(np.float32))
PEER = KeyedVectors(4)
PEER.add_vectors(WORDS, VECTORS.matrix)


def read_test(path, key, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (test,) = read_word_tests(Word2VecSettings(**{key: [str(path)]}))
    return test


def score(test):
    answers = test.answer(VECTORS)
    return test.score(answers, known_items(answers))


def test_saved_vectors_load_the_same(tmp_path):
    words = ["a\u2028b", "\r", "é"]
    WordVectors(words, VECTORS.matrix[:3]).save(tmp_path / "new")
    loaded = WordVectors.load(tmp_path / "new")
    assert loaded.words == words
    np.testing.assert_array_equal(loaded.matrix, VECTORS.matrix[:3])


def test_neighbours_and_analogies_are_gensims():
    for ours, theirs in [
        (VECTORS.neighbors("w3", 50), PEER.most_similar("w3", topn=11)),
        (VECTORS.analogy("w0", "w1", "w2", 3), PEER.most_similar(["w1", "w2"], ["w0"], topn=3)),
    ]:
        assert ours == [(word, pytest.approx(cosine, abs=1e-6)) for word, cosine in theirs]


def test_the_familiar_calls_answer_as_gensim_does():
    np.testing.assert_array_equal(VECTORS["w3"], PEER["w3"])
    np.testing.assert_array_equal(VECTORS[["w3", "w1"]], PEER[["w3", "w1"]])
    assert ("w3" in VECTORS, "x" in VECTORS, len(VECTORS), list(VECTORS)) == (True, False, 12, WORDS)
    assert VECTORS.similarity("w1", "w2") == pytest.approx(PEER.similarity("w1", "w2"))
    for query in ({"positive": "w1"}, {"positive": ["w1", "w2"], "negative": ["w3"]}, {"positive": PEER["w4"]}):
        theirs = PEER.most_similar(**query, topn=4)
        assert VECTORS.most_similar(**query, topn=4) == [
            (word, pytest.approx(cosine, abs=1e-6)) for word, cosine in theirs
        ]
    assert VECTORS.to_gensim().most_similar("w5") == PEER.most_similar("w5")
    with pytest.raises(KeyError, match=r"^'x' is not among"):
        VECTORS["x"]


def test_changing_a_vector_that_was_looked_up_changes_no_other_answer():
    VECTORS["w0"][:] = 0
    assert VECTORS["w0"].all()


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.bin.gz"])
def test_a_file_that_gensim_wrote_is_loaded_whole_or_from_its_top(tmp_path, name):
    PEER.save_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    whole = WordVectors.load(tmp_path / name)
    assert (whole.words, WordVectors.load(str(tmp_path / name), limit=5).words) == (WORDS, WORDS[:5])
    np.testing.assert_array_equal(whole.matrix, VECTORS.matrix)


def test_a_repeated_word_keeps_its_first_vector_and_a_cut_file_is_refused(tmp_path):
    (path := tmp_path / "glove.txt").write_bytes(b"a 1 2\n\xff 0 0\nb 3 4\na 5 6\n")
    assert WordVectors.load(path).matrix.tolist() == [[1, 2], [3, 4]]
    path.write_text("3 2\na 1 2\n")
    with pytest.raises(InputError, match="promises 3"):
        WordVectors.load(path)


def test_a_query_matches_across_case_and_composition_or_gets_a_hint():
    vectors = WordVectors(["Apple", "apple", "café"], VECTORS.matrix[:3])
    assert [vectors.row(word) for word in ("apple", "APPLE", "CAFE\u0301")] == [1, 0, 2]
    with pytest.raises(InputError, match=r"'aple' is not among the 3 words.*Did you mean apple"):
        vectors.neighbors("aple")


def test_unit_length_leaves_zeros():
    assert unit_length(np.array([[3.0, 4.0], [0, 0]])).tolist() == [[0.6, 0.8], [0, 0]]


def test_scores_are_gensims(tmp_path):
    random, words = np.random.default_rng(1), [*WORDS[:-1], "W11", "unknown"]
    questions = "".join(" ".join(random.choice(words, 4, replace=False)) + "\n" for _ in range(600))
    analogies = read_test(tmp_path / "a.txt", "analogy_files", ": section\n" + questions)
    assert score(analogies) == pytest.approx(PEER.evaluate_word_analogies(str(tmp_path / "a.txt"))[0])

    pairs = "".join(f"{words[n]}\t{words[n - 1]}\t{random.integers(5)}\n" for n in range(len(words)))
    similarities = read_test(tmp_path / "s.tsv", "similarity_files", "# comment\n" + pairs)
    assert score(similarities) == pytest.approx(PEER.evaluate_word_pairs(str(tmp_path / "s.tsv"))[1][0])


@pytest.mark.parametrize(
    "content",
    [
        "a b 1.5\nc d 2",
        "\ufeffWord 1,Word 2,Human (mean)\r\na,b,1.5,\r\n,,\r\nc,d,2\r\n",
        '"a";"b";"1.5"\n"c";"d";"2"\n',
    ],
)
def test_similarity_files_in_their_usual_forms(tmp_path, content):
    test = read_test(tmp_path / "pairs.csv", "similarity_files", content)
    assert (test.items, test.ratings.tolist()) == ([["a", "b"], ["c", "d"]], [1.5, 2])


@pytest.mark.parametrize(
    ("key", "content", "advice"),
    [
        ("analogy_files", "a b c d\na b c\n", "line 2: an analogy is four words"),
        ("analogy_files", ": only a title\n", "holds no analogies"),
        ("similarity_files", "a\tb\t1\nc\td\thigh\n", "line 2: give two words and a score"),
        ("similarity_files", b"caf\xe9\tb\t1\n", "Save it as UTF-8"),
    ],
)
def test_a_bad_test_file_gets_advice(tmp_path, key, content, advice):
    with pytest.raises(InputError, match=advice):
        read_test(tmp_path / "words.txt", key, content)
