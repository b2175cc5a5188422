text:
  tokenizer: subword
  subword_size: 8185
classifier:
  model: average
