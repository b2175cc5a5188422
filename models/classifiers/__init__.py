"""The text classifiers, their one training loop and their export."""
