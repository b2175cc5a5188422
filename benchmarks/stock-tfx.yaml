# The network, sizes and epochs of stock_tfx/module.py.
data: {validation_share: 0.03, test_share: 0.3}  # CsvExampleGen trains on two thirds of the rows
text: {vocabulary_size: 10000, max_length: 256}
classifier:
  model: average
  embedding_dim: 16
  hidden_units: 16
  batch_size: 32
  epochs: 5
  patience: 5
  learning_rate: 0.001
