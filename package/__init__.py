"""textmill turns text files into served models. This folder installs as `textmill`, and the others inside it."""

__version__ = "0.2.0.dev0"
