"""`textmill analogy`: complete an analogy with the served word vectors."""

from typing import Annotated

from typer import Argument

from .. import options
from .neighbors import Count, print_words, served_vectors


def analogy(
    folder: options.ModelDir,
    a: Annotated[str, Argument(metavar="A", help="Such as: man")],
    b: Annotated[str, Argument(metavar="B", help="Such as: king")],
    c: Annotated[str, Argument(metavar="C", help="Such as: woman")],
    count: Count = 10,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """A is to B as C is to which word?"""
    print_words(served_vectors(folder).analogy(a, b, c, count), as_json)
