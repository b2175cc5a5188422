"""Every rule and statistic of the gate, for classifiers and for word vectors, and drift."""
