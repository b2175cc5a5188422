"""Reading in bulk gives just what the csv module does: the same rows, lines and refusals."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.config.errors import InputError
from textmill.config.sections.data import DataSettings
from textmill.formats.sources import open_parts
from textmill.formats.tables import delimited
from textmill.formats.tables.rows import read_batches

BLOCK_BYTES = 48
SOUND = ["fine", "é很", '"a,b\tc"', '"say ""hi"""', '"two\nlines"', '"two\r\nlines"', '""', "", " ", "x\0", "a|b"]
ODD = ['a"b', '"a"b', '"open', 'a""', "a,b", "a\tb", "\r", "\n", "\ufeffa", "label", "\udcff", "long" * 9, '"[[1]]"']
CELLS = st.sampled_from(SOUND * 12 + ODD)


def open_part(path, **data):
    (part,) = open_parts(str(path), DataSettings(**data), [], labelled=True, optional={"a": "note", "b": "absent"})
    return part


def rows_or_refusal(parts):
    try:
        return [row for batch in read_batches(parts) for row in batch.to_pylist()]
    except InputError as error:
        return error.message


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=14),
    delimiter=st.sampled_from(",\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
    quoted=st.sampled_from([None, True, False]),
    span_bytes=st.sampled_from([70, 1000]),
)
def test_both_parsers_agree(tmp_path_factory, rows, delimiter, ending, mark, quoted, span_bytes):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    start = mark + f"text,note,label{ending}first,,pos{ending}".replace(",", delimiter)
    path.write_bytes(start.encode())
    part = open_part(path, quoted=quoted, max_text_bytes=32, label_separator="|")
    content = start + "".join(delimiter.join(row) + ending for row in rows)
    path.write_bytes(content.encode(errors="surrogateescape"))
    object.__setattr__(part.table.file, "size", path.stat().st_size)  # opened first, so that the header is accepted

    expected = rows_or_refusal(part.cut(span_bytes))
    with mock.patch.object(delimited, "BLOCK_BYTES", BLOCK_BYTES):
        assert rows_or_refusal(part.cut(span_bytes)) == expected


@pytest.mark.parametrize("odd_line", ["", "text,label", 'a 5" nail,pos'])
def test_a_large_file_is_read_in_bulk_up_to_its_first_odd_line(tmp_path, monkeypatch, odd_line):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", BLOCK_BYTES)
    sound = [f'"row {number},\r\n""quoted""",pos' for number in range(20)]
    (tmp_path / "data.csv").write_bytes("\r\n".join(["\ufefftext,label", *sound, odd_line, *sound, ""]).encode())
    part = open_part(tmp_path / "data.csv")
    in_bulk = [row for batch, _ in part.read_in_bulk() for row in batch.to_pylist()]
    assert 18 <= len(in_bulk) <= 20
    assert [(row["text"], row["line"]) for row in in_bulk[:2]] == [('row 0,\n"quoted"', 2), ('row 1,\n"quoted"', 4)]
    assert len(rows_or_refusal([part])) == 40 + ("nail" in odd_line)
