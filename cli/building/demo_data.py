"""The demo's data: paragraphs of installed libraries' docstrings, labelled with the library that they come from."""

import csv
import importlib.util
import random
import re
from pathlib import Path

LIBRARIES = {"apache_beam": "Beam", "keras": "Keras", "pandas": "pandas", "scipy": "SciPy", "sklearn": "scikit-learn"}
ROWS_PER_LIBRARY = 1800
DOCSTRING = re.compile(r'^[ ]*r?"""(.*?)"""', re.DOTALL | re.MULTILINE)
NOT_PROSE = re.compile(r">>>|```|-----|=====|::|\(\)\n| : |\n\s*\w+: ")


def write_demo_data(folder: Path) -> tuple[Path, Path]:
    """A labelled table, and a corpus of the paragraphs that the table leaves over."""
    rows, corpus, shuffler = [], [], random.Random(0)
    for package, label in LIBRARIES.items():
        paragraphs = _paragraphs(package)
        shuffler.shuffle(paragraphs)
        prose = [text for text in paragraphs if 80 <= len(text) <= 800 and not NOT_PROSE.search(text)][
            :ROWS_PER_LIBRARY
        ]
        rows += [(" ".join(text.split()), label) for text in prose]
        corpus += sorted(" ".join(text.split()) for text in set(paragraphs) - set(prose) if ">>>" not in text)
    shuffler.shuffle(corpus)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "docstrings.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    (folder / "corpus.txt").write_text("\n".join(corpus), "utf-8")
    return folder / "docstrings.csv", folder / "corpus.txt"


def _paragraphs(package: str) -> list[str]:
    """Read from the source files, which is far quicker than importing them."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    root, found = Path(spec.origin).parent, {}
    for file in sorted(root.rglob("*.py")):
        if "test" not in str(file.relative_to(root)):
            for docstring in DOCSTRING.findall(file.read_text("utf-8", "replace")):
                found.update({" ".join(text.split()): text.strip() for text in re.split(r"\n\s*\n", docstring)})
    return [text for text in found.values() if text]
