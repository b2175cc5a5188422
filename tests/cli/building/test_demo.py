from collections import Counter

from textmill.cli.building.demo_data import write_demo_data


def test_the_demo_finds_its_rows_in_the_installed_libraries(tmp_path):
    table, bad_night, corpus = write_demo_data(tmp_path)
    labels = Counter(line.rpartition(",")[2] for line in table.read_text("utf-8").splitlines()[1:])
    assert len(labels) == 5 and min(labels.values()) > 1000
    assert len(corpus.read_text("utf-8").split()) > 500_000
    pairs = zip(*(file.read_text("utf-8").splitlines() for file in (table, bad_night)), strict=True)
    changes = {(good.rpartition(",")[2], bad.rpartition(",")[2]) for good, bad in pairs if good != bad}
    assert changes == {("pandas", "SciPy"), ("SciPy", "pandas")}
