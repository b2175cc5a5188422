import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textmill.components.word2vec_trainer import _write_training_files
from textmill.config.errors import InputError
from textmill.models.word2vec.corpus import END
from textmill.models.word2vec.request import TrainingRequest
from textmill.transforms.vocabulary import Vocabulary


def prepare(folder, counts, documents, known=(), min_count=1):
    """The words to train and their ids, given the Transform's `counts` by token and its ids, from 1 up."""
    table = pa.table({"ids": pa.array(documents, pa.list_(pa.int32()))})
    pq.write_table(table, folder / "part.parquet", row_group_size=2)
    request = TrainingRequest(settings={"min_count": min_count}, corpus_words=9, folder=folder, tensorboard=folder)
    vocabulary = Vocabulary(list(counts), np.array(list(counts.values()), int), 9)
    trained = _write_training_files(request, vocabulary, [f"{folder}/*"], known)
    return dict(zip(trained.tokens, trained.counts, strict=True)), np.fromfile(request.corpus_file, np.int32).tolist()


def test_documents_keep_their_ends_across_row_groups(tmp_path):
    _, ids = prepare(tmp_path, {"a": 3, "b": 2}, [[1, -1, 2], [], [-1], [], [2], [1, 1]])
    assert ids == [0, 1, END, 1, END, 0, 0, END]


def test_words_are_counted_again_after_joining_and_known_ones_are_kept_however_rare(tmp_path):
    counts = {"hong": 3, "kong": 2, "known": 0, "absent": 0, "hong_kong": 0}
    trained, ids = prepare(tmp_path, counts, [[5, 0, 3], [1, 5, 0]], known={"known", "absent"}, min_count=2)
    assert (trained, ids) == ({"hong_kong": 2, "known": 1}, [0, 1, END, 0, END])


@pytest.mark.parametrize(
    ("tokens", "documents", "advice"),
    [({}, [[]], r"9 words.*word2vec\.min_count=1"), ({"a": 2, "b": 2}, [[1], [2], [1], [2]], "a whole sentence")],
)
def test_a_corpus_with_nothing_to_learn_gets_advice(tmp_path, tokens, documents, advice):
    with pytest.raises(InputError, match=advice):
        prepare(tmp_path, tokens, documents, min_count=2)
