"""Random tables come back as they were written, wherever the file is cut."""

import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.config.sections.data import DataSettings
from textmill.formats import lines
from textmill.formats.sources import open_parts
from textmill.formats.tables.rows import read_batches

AWKWARD = "ab ,;\t\"'\\{}[]\né很😀\u2028\x85"
TABLES = st.lists(
    st.tuples(st.text(AWKWARD, max_size=12), st.sampled_from(["pos", "007", 'a,"b";c', "ня"])), min_size=1, max_size=12
)


def write_delimited(path, rows, draw):
    options = {
        "delimiter": "\t" if path.suffix == ".tsv" else draw(st.sampled_from(",;")),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    }
    encoding, ending = draw(st.sampled_from(["utf-8", "utf-8-sig"])), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    with path.open("w", encoding=encoding, newline=ending) as file:
        csv.writer(file, lineterminator="\n", **options).writerows([("label", "text"), *(row[::-1] for row in rows)])


def write_json(path, rows, draw):
    records, escaped = [{"text": text, "label": label} for text, label in rows], draw(st.booleans())
    if path.suffix == ".json":
        path.write_text(json.dumps(records, ensure_ascii=escaped, indent=draw(st.sampled_from([None, 1]))), "utf-8")
    else:
        path.write_text("\n".join(json.dumps(record, ensure_ascii=escaped) for record in records), "utf-8")


def write_parquet(path, rows, draw):
    texts, labels = zip(*rows, strict=True)
    pq.write_table(pa.table({"text": texts, "label": labels}), path, row_group_size=draw(st.integers(1, 5)))


def write_workbook(path, rows, draw):
    book = openpyxl.Workbook()
    for row in [("text", "label"), *rows]:
        book.active.append(row)
    book.save(path)


def write_fasttext(path, rows, draw):
    rows[:] = [(text.replace("\n", " ").strip(), label) for text, label in rows]
    path.write_text("".join(f"__label__{label} {text}\n" for text, label in rows), "utf-8")


WRITERS = {
    "csv": write_delimited,
    "tsv": write_delimited,
    "jsonl": write_json,
    "json": write_json,
    "parquet": write_parquet,
    "xlsx": write_workbook,
    "txt": write_fasttext,
}


def read(path, span_bytes, **settings):
    (part,) = open_parts(str(path), DataSettings(**settings), [], labelled=True)
    parts = part.cut(span_bytes)
    return len(parts), [row for piece in parts for batch in read_batches([piece]) for row in batch.to_pylist()]


@pytest.mark.parametrize("suffix", WRITERS)
@given(rows=TABLES, span_bytes=st.integers(20, 120), block_bytes=st.integers(1, 50), data=st.data())
def test_rows_come_back(tmp_path, suffix, rows, span_bytes, block_bytes, data):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](path, rows, data.draw)
    # Only a text with both a tab and a line break can make a TSV file ambiguous.
    quoted = True if any({"\t", "\n"} <= set(text) for text, _ in rows) else None
    _, whole = read(path, 1 << 30, quoted=quoted)
    assert [(row["text"], *row["labels"]) for row in whole] == rows
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(lines.read_text.__kwdefaults__, "size", block_bytes)
        assert read(path, span_bytes, quoted=quoted)[1] == whole


def test_a_csv_file_is_cut_despite_line_breaks_and_stray_quotes(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("text,label\n" + 'a 5" disk,pos\n"two\n""lines"",\nneg",neg\n' * 100)
    count, rows = read(path, 100)
    assert count > 30
    assert rows == read(path, 1 << 30)[1]
