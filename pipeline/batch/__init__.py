"""Batch scoring: a source's rows through a model into one file, in this process or on a Beam cluster."""
