# textmill train surnames/train.csv --test surnames/test.csv --out model --config examples/bilstm.yaml
# Two CPU cores: 90 s, test accuracy 82.1%. docs/benchmarks.md describes the data.
classifier:
  model: bilstm
