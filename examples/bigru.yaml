# textmill train mr/train.csv --test mr/test.csv --out model --config examples/bigru.yaml --vectors spacy-lg.300d.txt
# Two CPU cores: 84 s, test accuracy 80.9%. docs/benchmarks.md describes the data.
classifier:
  model: bigru
