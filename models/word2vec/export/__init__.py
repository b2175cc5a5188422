"""What follows the training of word vectors: their subwords, their SavedModel and their view in TensorBoard."""
