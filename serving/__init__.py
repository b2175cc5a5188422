"""Load and query what textmill has published."""

from .classifier import Classifier, load

__all__ = ["Classifier", "load"]
