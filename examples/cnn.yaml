# textmill train mr/train.csv --test mr/test.csv --out model --config examples/cnn.yaml
# Two CPU cores: 34 s, test accuracy 75.9%. docs/benchmarks.md describes the data.
classifier:
  model: cnn
  epochs: 4
  learning_rate: 0.002
  decay: true
  embedding_dropout: 0.3
  refit: true
