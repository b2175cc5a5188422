"""The demo's data: paragraphs of installed libraries' docstrings, labelled with the library that they come from."""

import csv
import importlib.util
import random
import re
from pathlib import Path
from typing import NamedTuple

LIBRARIES = {"apache_beam": "Beam", "keras": "Keras", "pandas": "pandas", "scipy": "SciPy", "sklearn": "scikit-learn"}
ROWS_PER_LIBRARY = 1800
SWAPPED = {"pandas": "SciPy", "SciPy": "pandas"}
DOCSTRING = re.compile(r'^[ ]*r?"""(.*?)"""', re.DOTALL | re.MULTILINE)
NOT_PROSE = re.compile(r">>>|```|-----|=====|::|\(\)\n| : |\n\s*\w+: ")


class DemoFiles(NamedTuple):
    table: Path
    bad_night: Path
    """The same table, with two labels swapped."""
    corpus: Path
    """The paragraphs that the table leaves over."""


def write_demo_data(folder: Path) -> DemoFiles:
    rows, corpus, shuffler = [], [], random.Random(0)
    for package, label in LIBRARIES.items():
        paragraphs = _paragraphs(package)
        shuffler.shuffle(paragraphs)
        labelled = list(filter(_is_prose, paragraphs))[:ROWS_PER_LIBRARY]
        left_over = set(paragraphs) - set(labelled)
        rows += [(_on_one_line(text), label) for text in labelled]
        corpus += sorted(_on_one_line(text) for text in left_over if ">>>" not in text)
    shuffler.shuffle(corpus)
    folder.mkdir(parents=True, exist_ok=True)
    files = DemoFiles(folder / "docstrings.csv", folder / "bad-night.csv", folder / "corpus.txt")
    _write_table(files.table, rows)
    _write_table(files.bad_night, [(text, SWAPPED.get(label, label)) for text, label in rows])
    files.corpus.write_text("\n".join(corpus), "utf-8")
    return files


def _write_table(path: Path, rows: list[tuple[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def _is_prose(paragraph: str) -> bool:
    return 80 <= len(paragraph) <= 800 and not NOT_PROSE.search(paragraph)


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _paragraphs(package: str) -> list[str]:
    """The distinct paragraphs of a package's docstrings. Reading its files is far quicker than importing them."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    root, found = Path(spec.origin).parent, {}
    for file in sorted(root.rglob("*.py")):
        if "test" not in str(file.relative_to(root)):
            for docstring in DOCSTRING.findall(file.read_text("utf-8", "replace")):
                found.update({_on_one_line(text): text.strip() for text in re.split(r"\n\s*\n", docstring)})
    return [text for text in found.values() if text]
