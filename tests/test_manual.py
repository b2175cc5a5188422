"""Runs the manual's `sh` blocks in order, in one folder. `console` blocks need what a test machine may lack."""

import os
import re
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from textmill.cli.building.demo_data import write_demo_data

ROOT = Path(__file__).parent.parent
PAGES = {
    "README.md": "Published version 1",
    "docs/models.md": "effect",
    "docs/serving.md": "accuracy",
    "docs/word-vectors.md": "serving/embeddings/1",
    "docs/gate.md": "Released the classifier",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory, reviews, write_table):
    folder = tmp_path_factory.mktemp("manual")
    write_table(folder / "reviews.csv", reviews(400))
    (folder / "corpus.txt").write_text("".join(f"{text} man king woman\n" for text, _ in reviews(400)))
    (folder / "glove.txt").write_text("witty 1 0\ndull -1 0\n")
    with zipfile.ZipFile(folder / "glove.6B.zip", "w") as archive:
        for size in ("50d", "100d"):
            archive.write(folder / "glove.txt", f"glove.6B.{size}.txt")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run_blocks(page, language, program):
        blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
        script = "".join(blocks).replace(". .venv/bin/activate", "")
        done = subprocess.run(
            [*program, script], cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run_blocks


@pytest.mark.parametrize(("page", "expected"), PAGES.items())
def test_the_commands_work(page, expected, run):
    assert expected in run(page, "sh", ["sh", "-ec"])


def test_the_python_example_works(run):
    assert "'label': 'pos'" in run("docs/python.md", "python", [sys.executable, "-c"])


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo_finds_its_rows_in_the_installed_libraries(tmp_path):
    table, corpus = write_demo_data(tmp_path)
    labels = Counter(line.rpartition(",")[2] for line in table.read_text("utf-8").splitlines()[1:])
    assert len(labels) == 5 and min(labels.values()) > 1000
    assert len(corpus.read_text("utf-8").split()) > 500_000
