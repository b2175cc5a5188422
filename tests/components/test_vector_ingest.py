import apache_beam as beam
import pytest

from textmill.components import vector_ingest
from textmill.config.errors import InputError
from textmill.config.sections.vectors import VectorSettings
from textmill.formats.vectors import WordVectors

WORDS = ["the", "well-known", "N'T", "U.S.", "Cafe\u0301", ". . .", "影", *(f"w{number}" for number in range(300))]


def ingest(folder, monkeypatch, text, wanted):
    monkeypatch.setattr(vector_ingest, "PART_BYTES", 500)
    (path := folder / "glove.txt").write_text(text, "utf-8")
    with beam.Pipeline(argv=["--runner=FnApiRunner", "--direct_num_workers=2"]) as pipeline:
        vector_ingest.pick_vectors(pipeline, str(path), VectorSettings(extra_words=4), wanted, True, str(folder))
    return WordVectors.load(folder)


def test_workers_pick_the_wanted_words_and_extras_that_the_tokeniser_can_yield(tmp_path, monkeypatch):
    text = "".join(f"{word} {number} 0.5\n" for number, word in enumerate(WORDS))
    vectors = ingest(tmp_path, monkeypatch, text, ["w299", "absent", "w150", "the"])
    assert vectors.words == ["w299", "w150", "the", "n't", "café", "影", "w0"]
    assert vectors.matrix[:, 0].tolist() == [306, 157, 0, 2, 4, 6, 7]


def test_a_fault_deep_in_the_file_comes_out_of_beam_as_bad_input(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"'last'.* has 1 numbers, not 2"):
        ingest(tmp_path, monkeypatch, "".join(f"{word} 1 2\n" for word in WORDS) + "last 1", ["the"])
