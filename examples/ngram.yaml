classifier:
  model: ngram
