import numpy as np
import tensorflow as tf

from textmill.config.sections.vectors import VectorSettings
from textmill.formats.vectors import WordVectors
from textmill.models.classifiers.token_rows import TokenRows
from textmill.transforms.tokenizer import FIRST_UNKNOWN, IdRange
from textmill.transforms.vocabulary import Vocabulary


def test_vectors_line_up_with_the_vocabulary_and_extra_words_get_rows():
    ids = {"cat": 2, "dog": FIRST_UNKNOWN + 9, "a-b": 0, "eel": FIRST_UNKNOWN + 5}
    vectors = WordVectors(list(ids), np.arange(1, 9, dtype=np.float32).reshape(4, 2))
    vocabulary = Vocabulary(["the", "cat"], np.array([3, 1]), 4)
    rows = TokenRows.with_vectors(
        vocabulary, vectors, lambda words: np.array([ids[w] for w in words]), VectorSettings(extra_words=1), 0
    )
    found = rows.vectors[rows.rows_of(tf.constant([0, ids["cat"], ids["dog"], ids["eel"], 1], tf.int64))]
    assert found[:4].tolist() == [[0, 0], [1, 2], [3, 4], [0, 0]] and found[4].any()
    assert "1 of the vocabulary's 2 words (25.0% of their uses)" in rows.coverage


def test_row_0_is_kept_for_padding_whatever_id_the_tokeniser_pads_with():
    rows = TokenRows.without_vectors("pieces", IdRange(4, has_unknown=True), pad_id=2)
    assert rows.rows_of(tf.constant([0, 1, 3, FIRST_UNKNOWN], tf.int64)).numpy().tolist() == [2, 1, 3, 4]
    assert rows.size == 5
