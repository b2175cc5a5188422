"""`textmill analogy`: complete an analogy with the served word vectors, or with a file of them."""

from typing import Annotated

from typer import Argument

from .. import options
from .neighbors import Count, VectorSource, print_words, vectors_for


def analogy(
    source: VectorSource,
    a: Annotated[str, Argument(metavar="A", help="Such as: man")],
    b: Annotated[str, Argument(metavar="B", help="Such as: king")],
    c: Annotated[str, Argument(metavar="C", help="Such as: woman")],
    count: Count = 10,
    assignments: options.Set = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """A is to B as C is to which word?"""
    print_words(vectors_for([a, b, c], source, assignments).analogy(a, b, c, count), as_json)
