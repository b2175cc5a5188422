"""Runs the manual's `sh` and `python` blocks. `console` blocks need what a machine may lack."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest

import warm_python
from tiny_encoders import write_checkpoint

ROOT = Path(__file__).parent.parent
WITH_TRAIN_OPTIONS = 'textmill() {{ [ "$1" != train ] || set -- "$@" {}; command textmill "$@"; }}\n'
"""A shell function that adds options to each `textmill train`, so that it takes less time."""


@pytest.fixture
def follow_page(tmp_path, reviews, write_table):
    """Run a page's blocks in a folder that has the files that the manual names, and return what they print."""
    write_table(tmp_path / "reviews.csv", reviews(400))
    write_checkpoint(tmp_path / "tiny")
    (tmp_path / "corpus.txt").write_text("".join(f"{text} man king woman\n" for text, _ in reviews(100)))
    (tmp_path / "glove.txt").write_text("witty 1 0\ndull -1 0\n")
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w") as archive:
        for size in ("50d", "100d"):
            archive.write(tmp_path / "glove.txt", f"glove.6B.{size}.txt")

    def follow(page, language="sh", train_options="--set classifier.epochs=3 --set classifier.refit=false"):
        blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
        script = "".join(blocks).replace(". .venv/bin/activate", "")
        script = script.replace("--encoder auto", "--encoder tiny")  # tests/pipeline/test_encoder.py tries the real one
        if language == "sh":
            command = ["sh", "-ec", WITH_TRAIN_OPTIONS.format(train_options) + script]
        else:
            command = ["python", "-c", script]
        done = subprocess.run(
            command, cwd=tmp_path, env=warm_python.environment(), capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{page}:\n{done.stdout}{done.stderr}"
        return done.stdout

    return follow


def test_the_pages_on_classifiers_work_one_after_another(follow_page):
    assert "Published version 1" in follow_page("README.md")
    assert "effect" in follow_page("docs/models.md")
    assert "accuracy" in follow_page("docs/serving.md")
    assert "Verdict" in follow_page("docs/gate.md")
    assert "Released the classifier" in follow_page("docs/workspace.md")


def test_the_page_on_word_vectors_works(follow_page):
    # `auto` on vectors trains three networks, and tests/pipeline/analysis runs it. A barely trained one will do here.
    barely = "--set classifier.model=average --set classifier.epochs=2 --force"
    assert "serving/embeddings/1" in follow_page("docs/word-vectors.md", train_options=barely)


def test_the_page_on_searching_works(follow_page):
    assert "with what its search found" in follow_page("docs/search.md", train_options="--model ngram")


def test_the_python_example_works(follow_page):
    assert "'label': 'pos'" in follow_page("docs/python.md", "python")


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
