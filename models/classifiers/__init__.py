"""Text classifiers: what is learnt, what a network is built from, and the stages from rows to a SavedModel."""
