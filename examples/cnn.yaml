classifier:
  model: cnn
  epochs: 4
  learning_rate: 0.002
  decay: true
  embedding_dropout: 0.3
  refit: true
