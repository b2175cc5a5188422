"""Load and query what textmill has published."""

from .classifier import Classifier
from .embeddings import Embeddings
from .loading import load

__all__ = ["Classifier", "Embeddings", "load"]
