"""A failure to read is bad input only if the user can put it right."""

import errno
import gzip
import io
import os
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textmill.config.errors import InputError, StorageError

CSV = b"text,label\nfine,pos\n"


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def write_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data.csv", CSV)


def write_workbook(file):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append(["fine", "pos"])
    book.save(file)


FILES = {
    "data.csv": CSV,
    "data.csv.gz": gzip.compress(CSV),
    "data.zip": written(write_zip),
    "data.xlsx": written(write_workbook),
    "data.parquet": written(lambda file: pq.write_table(pa.table({"text": ["fine"], "label": ["pos"]}), file)),
    "data.jsonl": b'{"text": "fine", "label": "pos"}\n',
}


@pytest.fixture
def fail_at(monkeypatch):
    """Makes the read with this number fail, counting over all the opens of data files."""
    open_path, reads_left = Path.open, [0]

    def fail(read_number, code):
        class Failing(io.BufferedReader):
            def read(self, size=-1):
                reads_left[0] -= 1
                if reads_left[0] == -1:
                    raise OSError(code, os.strerror(code))
                return super().read(size)

        def open_failing(path, mode="r", *more, **options):
            return Failing(io.FileIO(path)) if mode == "rb" else open_path(path, mode, *more, **options)

        reads_left[0] = read_number
        monkeypatch.setattr(Path, "open", open_failing)

    return fail


@pytest.mark.parametrize("code", [errno.ESTALE, errno.ECONNRESET])
@pytest.mark.parametrize("name", FILES)
def test_a_passing_fault_at_any_read_is_never_called_damage(read, fail_at, name, code):
    for read_number in range(0, 500, 3 if name == "data.xlsx" else 1):
        fail_at(read_number, code)
        try:
            assert read(FILES[name], name) == [("fine", ["pos"])]
            break
        except StorageError as error:
            assert f"{name}: {os.strerror(code)}. The storage or the network failed" in str(error)
    assert 0 < read_number < 490


def test_a_file_that_may_not_be_read_is_bad_input(read, fail_at):
    fail_at(0, errno.EACCES)
    with pytest.raises(InputError, match=r"Permission denied\. Check the path and its permissions"):
        read(CSV)


@pytest.mark.parametrize("length", [3, 25])
@pytest.mark.parametrize("name", ["data.csv.gz", "data.zip", "data.xlsx", "data.parquet"])
def test_a_file_that_is_cut_short_is_still_bad_input(read, name, length):
    with pytest.raises(InputError, match=r"damaged|not a readable"):
        read(FILES[name][:length], name)
