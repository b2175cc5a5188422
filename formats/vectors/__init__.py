"""The WordVectors type, the files that hold word vectors, and their scores."""

from .word_vectors import WordVectors

__all__ = ["WordVectors"]
