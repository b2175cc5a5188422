classifier:
  model: bilstm
