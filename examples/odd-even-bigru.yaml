# python examples/odd_even_table.py > numbers.csv
# textmill train numbers.csv --out model --config examples/odd-even-bigru.yaml --vectors glove.6B.50d.txt
# Two CPU cores: 26 s, and no error on its 198 test rows.
classifier:
  model: bigru
  embeddings: static
