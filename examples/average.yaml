# textmill train imdb/train.csv --test imdb/test.csv --out model --config examples/average.yaml
# Two CPU cores: 67 s, test accuracy 88.1%. docs/benchmarks.md describes the data.
text:
  tokenizer: subword
  subword_size: 8185
classifier:
  model: average
