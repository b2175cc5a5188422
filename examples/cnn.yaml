classifier:
  model: cnn
