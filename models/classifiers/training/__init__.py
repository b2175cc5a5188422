"""The one training loop, with its input, optimisers and checkpoints."""
