# textmill train mr/train.csv --test mr/test.csv --out model --config examples/ngram.yaml
# Two CPU cores: 31 s, test accuracy 80.0%. docs/benchmarks.md describes the data.
classifier:
  model: ngram
