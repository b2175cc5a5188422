"""Skip-gram word vectors: the corpus, the update kernel, the training process and the export."""
