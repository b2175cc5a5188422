"""`textmill neighbors`: the words nearest to a word in the served word vectors."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...formats.records.manifest import EXTRA
from ...formats.vectors import WordVectors
from ...serving.store import find_export
from .. import options
from ..output import one_line, print_json

Count = Annotated[int, Option("--count", "-n", min=1, metavar="N", help="How many words to show.")]


def neighbors(
    folder: options.ModelDir,
    word: Annotated[str, Argument(metavar="WORD", help="A word of the corpus.")],
    count: Count = 10,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Show the words nearest to a word, with their cosine similarity."""
    print_words(served_vectors(folder).neighbors(word, count), as_json)


def served_vectors(folder: Path) -> WordVectors:
    return WordVectors.load(find_export(folder, "embeddings") / EXTRA)


def print_words(words: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        print_json({"words": [{"word": word, "similarity": round(cosine, 6)} for word, cosine in words]})
        return
    for word, cosine in words:
        print(f"{one_line(word)}\t{cosine:.3f}")
