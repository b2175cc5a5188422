"""Tokenisers, vocabularies and n-grams as TensorFlow graphs, which run in training and again in the export."""
