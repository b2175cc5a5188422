classifier:
  model: bigru
  embeddings: static
