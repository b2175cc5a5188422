"""The models, their training and their export, and what the two kinds share."""
