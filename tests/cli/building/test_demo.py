from collections import Counter

from textmill.cli.building.demo_data import write_demo_data


def test_the_demo_finds_its_rows_in_the_installed_libraries(tmp_path):
    table, corpus = write_demo_data(tmp_path)
    labels = Counter(line.rpartition(",")[2] for line in table.read_text("utf-8").splitlines()[1:])
    assert len(labels) == 5 and min(labels.values()) > 1000
    assert len(corpus.read_text("utf-8").split()) > 500_000
