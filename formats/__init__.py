"""Where texts come from and how files are read and written. Nothing here imports TensorFlow."""
