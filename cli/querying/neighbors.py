"""`textmill neighbors`: the words nearest to a word, in the served word vectors or in a file of them."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from ...config.settings import parse_overrides
from ...formats.vectors import WordVectors
from ...pipeline.settings import read_settings
from .. import options
from ..output import one_line, print_json, say

Count = Annotated[int, Option("--count", "-n", min=1, metavar="N", help="How many words to show.")]
VectorSource = Annotated[
    str, Argument(metavar="DIR|FILE", help="A workspace, one version's folder, or a GloVe or word2vec file.")
]


def neighbors(
    source: VectorSource,
    word: Annotated[str, Argument(metavar="WORD", help="A word of the corpus or, with subwords, any word.")],
    count: Count = 10,
    assignments: options.Set = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Show the words nearest to a word, with their cosine similarity."""
    print_words(vectors_for([word], source, assignments).neighbors(word, count), as_json)


def vectors_for(words: Sequence[str], source: str, assignments: list[str] | None) -> WordVectors:
    """Load the vectors, and say which of the words have only their spelling to go by."""
    settings = read_settings(None, parse_overrides(assignments or []))
    vectors = WordVectors.load(source, settings.vectors.member)
    for word in words:
        if vectors.subwords and word not in vectors:
            is_like_some = vectors.subwords.directions([word]).any()
            origin = "comes from its spelling" if is_like_some else "is the average one, as no word is spelt like it"
            say(f"{word!r} is not in the vocabulary. Its vector {origin}.", "dim", stderr=True)
    return vectors


def print_words(words: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        print_json({"words": [{"word": word, "similarity": round(cosine, 6)} for word, cosine in words]})
        return
    for word, cosine in words:
        print(f"{one_line(word)}\t{cosine:.3f}")
