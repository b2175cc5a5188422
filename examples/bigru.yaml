classifier:
  model: bigru
