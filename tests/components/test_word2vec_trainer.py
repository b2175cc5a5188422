import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textmill.components.word2vec_trainer import _write_training_files
from textmill.config.errors import InputError
from textmill.models.word2vec.corpus import END
from textmill.models.word2vec.request import TrainingRequest
from textmill.transforms.vocabulary import Vocabulary


def prepare(folder, tokens, documents):
    table = pa.table({"ids": pa.array(documents, pa.list_(pa.int32()))})
    pq.write_table(table, folder / "part.parquet", row_group_size=2)
    request = TrainingRequest(settings={}, corpus_words=9, folder=folder, tensorboard=folder)
    _write_training_files(request, Vocabulary(tokens, np.ones(len(tokens), int), 9), [f"{folder}/*"])
    return np.fromfile(request.corpus_file, np.int32).tolist()


def test_documents_keep_their_ends_across_row_groups(tmp_path):
    assert prepare(tmp_path, ["a", "b"], [[0, 1], [], [], [], [1], [0, 0]]) == [0, 1, END, 1, END, 0, 0, END]


@pytest.mark.parametrize(
    ("tokens", "documents", "advice"),
    [([], [[]], r"9 words.*word2vec\.min_count=1"), (["a", "b"], [[0], [1], [0]], "a whole sentence")],
)
def test_a_corpus_with_nothing_to_learn_gets_advice(tmp_path, tokens, documents, advice):
    with pytest.raises(InputError, match=advice):
        prepare(tmp_path, tokens, documents)
