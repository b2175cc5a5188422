"""The Keras layers and networks that the models are built from. A model imports them only when it is built."""
